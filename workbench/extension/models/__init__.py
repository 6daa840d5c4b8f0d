"""How the objects of `engine.models` show in a notebook."""

DISPLAYS: dict[str, str] = {}
