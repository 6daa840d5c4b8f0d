"""Almost-sorted values and tables, read as sorted ranges."""
