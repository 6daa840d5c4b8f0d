"""The domain functions that queries can call, each with the module that defines it."""

DOMAIN_FUNCTIONS = {
    "ANOMALY_SCORE": "workbench.engine.anomalies.functions",
    "DISCOVER_PROCESS": "workbench.engine.process.functions",
    "FORECAST": "workbench.engine.forecasting.functions",
}
