"""From a gap to its fix: the public functions that need no database."""
