"""Label plans: making and loading one, handing it out, and taking its answers back."""
