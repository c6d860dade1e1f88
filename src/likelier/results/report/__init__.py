"""A result as a document. `contents` says what it holds, and each format sets that in type."""
