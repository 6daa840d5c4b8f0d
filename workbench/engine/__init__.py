"""Everything that runs in the kernel. It knows nothing of IPython."""
