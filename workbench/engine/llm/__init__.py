"""Questions about processes, put to a language model."""
