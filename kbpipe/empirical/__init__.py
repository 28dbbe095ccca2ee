"""An unknown spectrum, from a user's rows."""
