"""Centrality, communities and paths of an edge table."""
