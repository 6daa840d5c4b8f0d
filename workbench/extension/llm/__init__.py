"""How the objects of `engine.llm` show in a notebook."""

DISPLAYS = {
    "workbench.engine.llm.results:Answers": "workbench.extension.llm.displays:answers_table",
    "workbench.engine.llm.results:Preview": "workbench.extension.llm.displays:preview_page",
}
