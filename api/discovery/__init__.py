"""Finding slices in an audit. Only what needs a dataset imports FiftyOne, and only when it is called."""
