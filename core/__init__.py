"""Plain records, pixels, masks and values that every layer shares."""
