"""The parts of the split interval. docs/guaranteed.md has its proof."""
