"""Hides Databricks' SDK. MLflow brings it along, and FiftyOne's import of it takes a third of each process's start."""
