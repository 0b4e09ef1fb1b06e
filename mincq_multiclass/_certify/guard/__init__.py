"""A guard against rows that the model has seen."""
