"""How the objects of `engine.llm` show in a notebook."""

DISPLAYS: dict[str, str] = {}
