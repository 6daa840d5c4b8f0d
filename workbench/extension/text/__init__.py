"""How the objects of `engine.text` show in a notebook."""

DISPLAYS = {"workbench.engine.text.text:Text": "workbench.extension.text.widget:TextView"}
