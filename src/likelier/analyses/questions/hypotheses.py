"""Moved to bayes_factors."""

from likelier.analyses.questions.bayes_factors import WIDTHS, HypothesisTest as Test, Span, run_test

__all__ = ["WIDTHS", "Span", "Test", "run_test"]
