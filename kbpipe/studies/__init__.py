"""The built-in studies, each with its own analyses, claims and figures."""
