"""One reader a format, and the source that puts them behind a path."""
