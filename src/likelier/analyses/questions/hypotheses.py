"""Moved to bayes_factors."""

from likelier.analyses.questions.bayes_factors import WIDTHS, Span, run_test
from likelier.analyses.questions.bayes_factors import HypothesisTest as Test

__all__ = ["WIDTHS", "Span", "Test", "run_test"]
