"""The result table: a widget that pages, sorts, searches, charts and exports."""
