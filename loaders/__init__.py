"""Files to plain records, a module per format."""
