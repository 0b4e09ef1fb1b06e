"""From votes and their weights to probabilities."""
