"""How the objects of `engine.spatial` show in a notebook."""

DISPLAYS = {"workbench.engine.spatial.result:Located": "workbench.extension.spatial.widget:Map"}
