"""One writer a format, and the targets that they write to."""
