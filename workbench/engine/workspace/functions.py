"""The domain functions that queries can call, each with the module that defines it."""

from workbench.engine import anomalies, forecasting, process, serving, spatial, text

DOMAIN_FUNCTIONS = {
    name: f"{package.__name__}.functions"
    for package in (anomalies, forecasting, process, serving, spatial, text)
    for name in package.QUERY_FUNCTIONS
}
