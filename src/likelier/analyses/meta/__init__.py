"""Meta-analysis of trials, single arms and published estimates."""
