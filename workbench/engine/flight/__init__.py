"""A workspace served over Arrow Flight, and its client."""
