"""Users' files and arrays, as chunks of rows."""
