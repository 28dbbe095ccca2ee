"""Users' files in, result files out, and their comparison."""
