"""The public functions: read, compute, write. The store and the models are imported only when called."""
