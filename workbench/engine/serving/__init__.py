"""The registry of models, and the back ends that run them."""

QUERY_FUNCTIONS = ("PREDICT", "PREDICT_PROBABILITY")
