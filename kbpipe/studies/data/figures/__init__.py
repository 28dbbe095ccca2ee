"""Each module has draw(results)."""
