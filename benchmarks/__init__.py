"""Speed, memory and accuracy beside peers. `python -m benchmarks` runs them all."""
