"""Questions asked the same way of every analysis: thresholds, tests, decisions, sensitivity."""
