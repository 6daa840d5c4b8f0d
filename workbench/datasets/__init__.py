"""Example tables of a fictional chain of outdoor shops. The same arguments give the same rows."""

from workbench.datasets.accounts import logins
from workbench.datasets.climate import sensors
from workbench.datasets.office import messages, staff
from workbench.datasets.orders import order_events
from workbench.datasets.parcels import deliveries, depots
from workbench.datasets.service import feedback
from workbench.datasets.shops import products, sales, stores

__all__ = [
    "deliveries",
    "depots",
    "feedback",
    "logins",
    "messages",
    "order_events",
    "products",
    "sales",
    "sensors",
    "staff",
    "stores",
]
