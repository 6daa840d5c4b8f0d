# A trillion pairs, which take no memory and cannot be counted without looking at each.
ENDLESS_QUERY = (
    "FOR a IN 1..1000000 FOR b IN 1..1000000"
    " FILTER SIN(a * b) > 2 COLLECT WITH COUNT INTO n RETURN n"
)
