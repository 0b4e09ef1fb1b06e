"""Votes, margins, bounds and certificates: arrays in, numbers out."""
