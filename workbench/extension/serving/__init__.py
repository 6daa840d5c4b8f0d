"""How the objects of `engine.serving` show in a notebook."""

DISPLAYS: dict[str, str] = {}
