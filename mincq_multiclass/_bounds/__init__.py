"""Formulas of the bounds: arrays in, numbers out."""
