"""The Displays."""
