"""Pixels to predictions, a module per model library."""
