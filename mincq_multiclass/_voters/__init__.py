"""Live voters: their labels, adapters, folds and training."""
