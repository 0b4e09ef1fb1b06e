"""Users' input, read once into a `VoteTable` and `Targets`. No other layer sees a container."""
