"""The config model. Nothing here imports NumPy, so the Snakefile starts quickly."""
