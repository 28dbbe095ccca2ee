"""Each module has compute(results, settings)."""
