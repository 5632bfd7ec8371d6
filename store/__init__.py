"""All reading and writing of FiftyOne's datasets, views and runs."""
