"""The functions and objects that Python users meet."""
