"""What votes and targets are. Nothing here knows a container, a spelling or a model."""
