"""The `fiftyone-fairness` command."""
