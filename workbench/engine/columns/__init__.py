"""Arrow columns as kernels see them: codes, morsels and threads."""
