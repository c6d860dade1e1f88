"""Each kind of file or frame, read into a Table."""
