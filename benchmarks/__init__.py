"""`make bench`: every action beside its fastest peer. See `python -m benchmarks --help`."""
