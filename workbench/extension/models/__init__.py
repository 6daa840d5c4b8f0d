"""How the objects of `engine.models` show in a notebook."""

DISPLAYS = {"workbench.engine.models.model:Model": "workbench.extension.models.widget:ModelView"}
