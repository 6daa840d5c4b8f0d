"""How the objects of `engine.text` show in a notebook."""

DISPLAYS: dict[str, str] = {}
