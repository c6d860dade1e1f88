"""Turn a Bayes factor from anywhere into probabilities and a decision."""
