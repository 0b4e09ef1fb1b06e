"""From probabilities to labels, and the rule that joins the weights, the calibration and those."""
