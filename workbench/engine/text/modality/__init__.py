"""What a text demands, allows and forbids."""
