"""Text and charts from an outcome table."""
