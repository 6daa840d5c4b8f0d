"""One module for each analysis: its facts, its question and the fields of its answer."""
