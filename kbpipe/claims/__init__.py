"""From result tables to verdicts. Each study's module has claims(results)."""
