"""The studies of one outcome, validated and ready for an analysis.

A kind of study is one subclass of `Studies`: its columns, its measures, its likelihood and each
study's own estimate. An analysis asks for those, and never which kind it has.
"""

from likelier.data.studies.base import EventIs, Reading, Rows, Studies, Unreadable
from likelier.data.studies.counts import SingleArms, TwoArms
from likelier.data.studies.estimates import Estimates, own_unit

__all__ = [
    "Estimates",
    "EventIs",
    "Reading",
    "Rows",
    "SingleArms",
    "Studies",
    "TwoArms",
    "Unreadable",
    "own_unit",
]
