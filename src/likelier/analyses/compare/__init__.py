"""Two arms of one trial."""
