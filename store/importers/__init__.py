"""FiftyOne's importers, with the checks that each needs before it and what must be put back after it."""
