"""The process widget. Its other half is widgets/process/."""
