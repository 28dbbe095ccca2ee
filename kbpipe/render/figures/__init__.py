"""One module for each figure, with draw(results)."""
