"""How the objects of `engine.serving` show in a notebook."""

_ENGINE, _PAGES = "workbench.engine.serving", "workbench.extension.serving.pages"

DISPLAYS = {
    f"{_ENGINE}.registry:Registry": f"{_PAGES}:registry_page",
    f"{_ENGINE}.served:ServedModel": f"{_PAGES}:served_page",
    f"{_ENGINE}.backend:Backend": f"{_PAGES}:backend_page",
}
