"""Plots of a fitted vote, as scikit-learn Displays."""
