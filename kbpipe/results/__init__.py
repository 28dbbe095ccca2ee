"""Result files: their columns, their storage and their comparison."""
