"""Labels and predictions to outcomes, a module per task."""
