"""Example tables of a fictional chain of outdoor shops. The same arguments give the same rows."""

from workbench.datasets.accounts import logins
from workbench.datasets.climate import sensors
from workbench.datasets.orders import order_events
from workbench.datasets.shops import products, sales, stores

__all__ = ["logins", "order_events", "products", "sales", "sensors", "stores"]
