"""The list of the analyses that a review's export holds."""
