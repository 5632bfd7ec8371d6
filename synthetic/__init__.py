"""Synthetic people in FACET's layout, for the demo, the tests and the benchmarks."""
