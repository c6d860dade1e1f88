"""A regression in words, tables and figures."""
