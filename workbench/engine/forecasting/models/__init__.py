"""Forecasting models, fitted to many series at once. Importing this loads their kernels."""

from workbench.engine.forecasting.models.catalogue import MODELS
from workbench.engine.forecasting.models.fits import Fits, Prediction
from workbench.engine.forecasting.models.fitting import fit
from workbench.engine.forecasting.models.panel import Panel

__all__ = ["MODELS", "Fits", "Panel", "Prediction", "fit"]
