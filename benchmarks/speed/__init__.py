"""The rows of `python -m benchmarks`. Each takes a `Bench`, and yields its figures."""
