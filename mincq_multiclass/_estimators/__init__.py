"""The two classifiers and the scorer."""
