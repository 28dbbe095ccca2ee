"""The spectrum of fewer or more rows than a sample has. docs/forecast-theory.md derives it."""
