"""Forecasts for more rows, on populations whose spectrum is known."""
