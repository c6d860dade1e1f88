"""The seed that is used when none is given, so that the same command prints the same numbers."""

DEFAULT_SEED = 1
