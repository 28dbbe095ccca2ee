"""From a user's file or table to a matrix of numbers."""
