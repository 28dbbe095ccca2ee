"""What follows from a spectrum and its intervals."""
