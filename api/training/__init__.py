"""Following a model as it changes: audits from batches, from each validation, and of versions side by side."""
