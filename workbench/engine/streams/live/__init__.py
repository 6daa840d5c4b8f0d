"""Streams that take events as they come."""
