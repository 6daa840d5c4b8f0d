"""How the objects of `engine.graphs` show in a notebook."""

DISPLAYS: dict[str, str] = {}
