"""Example tables of a fictional chain of outdoor shops. The same arguments give the same rows."""

from workbench.datasets.orders import order_events
from workbench.datasets.shops import products, sales, stores

__all__ = ["order_events", "products", "sales", "stores"]
