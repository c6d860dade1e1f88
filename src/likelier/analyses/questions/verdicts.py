"""Moved to bayes_factor_sections."""

from likelier.analyses.questions.bayes_factor_sections import (
    bayes_factor_sentence,
    decision_content,
    term_tests_section,
)
from likelier.analyses.questions.bayes_factors import QUOTED_WIDTHS

__all__ = ["QUOTED_WIDTHS", "bayes_factor_sentence", "decision_content", "term_tests_section"]
