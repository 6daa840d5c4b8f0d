"""The rule language: from text to a plan."""
