"""A decision from a Bayes factor that was given, or that compares two fits."""
