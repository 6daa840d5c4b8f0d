"""Training, explaining and saving models of a table."""
