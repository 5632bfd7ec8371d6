"""Outcome tables, and the estimates, gaps and findings that are queries on them."""
