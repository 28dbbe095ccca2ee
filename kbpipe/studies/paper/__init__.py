"""Braun (2006), reproduced."""
