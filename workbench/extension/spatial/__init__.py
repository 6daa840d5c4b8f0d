"""How the objects of `engine.spatial` show in a notebook."""

DISPLAYS: dict[str, str] = {}
