"""The cube explorer, and the display of an explanation."""
