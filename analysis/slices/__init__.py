"""Slices: people who look alike to an embedding model, and on whom the audited model does worse."""
