"""The public estimators, and the scorer."""
