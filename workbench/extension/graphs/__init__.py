"""How the objects of `engine.graphs` show in a notebook."""

DISPLAYS = {
    "workbench.engine.graphs.graph:Graph": "workbench.extension.graphs.widget:show_graph",
    "workbench.engine.graphs.results:Picture": "workbench.extension.graphs.widget:show_picture",
}
