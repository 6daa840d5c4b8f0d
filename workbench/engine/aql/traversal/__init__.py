"""Graph traversals and SHORTEST_PATH. Importing `binding` loads the kernels."""
