"""The computations of the built-in studies. Each module has compute(results, settings)."""
