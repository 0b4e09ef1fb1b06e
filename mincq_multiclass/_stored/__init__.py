"""Stored predictions: containers, names and matching."""
