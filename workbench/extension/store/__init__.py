"""How stores and diffs show in a notebook."""
