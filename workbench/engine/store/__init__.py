"""Versioned tables on Delta Lake, and the differences between tables."""
