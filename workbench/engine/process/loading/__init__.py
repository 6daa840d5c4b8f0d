"""From a table or a file to the arrays of a log."""
