"""The domain functions that queries can call, each with the module that defines it."""

DOMAIN_FUNCTIONS = {
    "DISCOVER_PROCESS": "workbench.engine.process.functions",
}
