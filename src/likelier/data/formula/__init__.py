"""Formulas: from text and columns to a design matrix. No formula is ever run as code."""
