"""Rules over events, on history and live."""
