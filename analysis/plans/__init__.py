"""Label plans: whom to label, how precise that will be, and the weighted table from the answers."""
