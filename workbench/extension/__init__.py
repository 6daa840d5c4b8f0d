"""Workbench in IPython: magics, completion and displays."""
