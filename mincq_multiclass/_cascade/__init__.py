"""Asking the voters one at a time, and stopping on a row once it is settled."""
