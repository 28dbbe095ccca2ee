"""Intervals from data alone."""
