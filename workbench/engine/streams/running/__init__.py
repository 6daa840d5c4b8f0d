"""Running a plan over events that are in order."""
