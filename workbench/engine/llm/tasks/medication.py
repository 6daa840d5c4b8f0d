"""Whether two spellings mean the same dose, route or drug. None is for "cannot tell"."""

import math
import re

# A unit's quantity, and its size in the smallest usual unit of that.
_UNITS = {
    "": ("number", 1),
    **dict.fromkeys(("mcg", "ug", "μg", "microgram", "micrograms"), ("mass", 1)),
    **dict.fromkeys(("mg", "milligram", "milligrams"), ("mass", 1e3)),
    **dict.fromkeys(("g", "gram", "grams"), ("mass", 1e6)),
    "ml": ("volume", 1),
    "l": ("volume", 1e3),
    **dict.fromkeys(("iu", "ie", "i.e.", "u", "unit", "units"), ("units", 1)),
}
_DOSE = re.compile(r"(\d+(?:[.,]\d+)?|\.\d+) ?(\D*)")
# 1,000 is a thousand in English and one in German.
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2},\d{3}")
_ROUTES = {
    "po": "oral orally bymouth peros peroral",
    "iv": "intravenous intravenously intravenös",
    "im": "intramuscular intramuskulär",
    "sc": "subcutaneous subcut subq sq subkutan",
    "sl": "sublingual",
    "pr": "rectal rektal",
}
_ROUTE_OF = {spelling: route for route, others in _ROUTES.items() for spelling in others.split()}


def _tidy(text: str) -> str:
    return " ".join(text.casefold().split())


def same_patient(given: str, ordered: str) -> bool:
    return given.strip() == ordered.strip()


def same_drug(given: str, ordered: str) -> bool:
    return _tidy(given) == _tidy(ordered)


def same_route(given: str, ordered: str) -> bool:
    """
    >>> same_route("i.v.", "Intravenous"), same_route("PO", "IV")
    (True, False)
    """
    one, other = (re.sub(r"[.\s-]", "", _tidy(route)) for route in (given, ordered))
    return _ROUTE_OF.get(one, one) == _ROUTE_OF.get(other, other)


def same_dose(given: str, ordered: str) -> bool | None:
    """
    >>> same_dose("0,5 g", "500mg"), same_dose("5 mg", "5 mcg"), same_dose("5 ml", "5 mg")
    (True, False, None)
    """
    if _tidy(given) == _tidy(ordered):
        return True
    one, other = _read_dose(given), _read_dose(ordered)
    if one is None or other is None or one[0] != other[0]:
        return None
    return math.isclose(one[1], other[1], rel_tol=1e-6)


def _read_dose(text: str) -> tuple[str, float] | None:
    parts = _DOSE.fullmatch(_tidy(text))
    if parts is None or _AMBIGUOUS.fullmatch(parts[1]):
        return None
    quantity, size = _UNITS.get(parts[2], (parts[2].removesuffix("s"), 1))
    return quantity, float(parts[1].replace(",", ".")) * size
