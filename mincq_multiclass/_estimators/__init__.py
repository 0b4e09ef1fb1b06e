"""Public estimators, and the scorer."""
