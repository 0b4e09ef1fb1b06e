"""From votes to weights: moments, the programs, and the selection of voters."""
