"""Certificates of a fitted vote: one class for each method, and the guard."""
