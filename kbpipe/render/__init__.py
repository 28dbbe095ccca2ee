"""From result tables to figures, tables and the report."""
