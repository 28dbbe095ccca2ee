"""The lecture notes on reproducing kernel Hilbert spaces."""
