"""From voters, or their stored predictions, to votes."""
