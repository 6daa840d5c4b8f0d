"""Process models, their files and their conversions."""
