"""The studies of one outcome, validated and ready for an analysis.

A kind of study is one subclass of `Studies`: its columns, its measures, its likelihood and each
study's own estimate. An analysis asks for those, and never which kind it has.
"""

from likelier.data.studies.base import EventIs, Reading, Rows, Studies, Subset, Unreadable
from likelier.data.studies.counts import SingleArms, TwoArms
from likelier.data.studies.estimates import Estimates, own_unit
from likelier.data.studies.means import TwoMeans
from likelier.data.studies.rates import ObservedMinusExpected, TwoRates

__all__ = [
    "Estimates",
    "EventIs",
    "ObservedMinusExpected",
    "Reading",
    "Rows",
    "SingleArms",
    "Studies",
    "Subset",
    "TwoArms",
    "TwoMeans",
    "TwoRates",
    "Unreadable",
    "own_unit",
]
