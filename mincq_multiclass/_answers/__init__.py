"""Free-text answers: which are equal, who backs each, and how likely each is to be right."""
