"""The functions of the lecture notes on reproducing kernel Hilbert spaces."""
