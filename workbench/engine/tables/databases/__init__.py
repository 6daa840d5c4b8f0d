"""Tables and queries of PostgreSQL and SQLite as sources, and results written back."""
