"""Sources, files in and out, and results."""
