"""From votes to weights, probabilities and decisions."""
