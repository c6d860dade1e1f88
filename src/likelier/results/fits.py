from likelier.results.fit import Fits
from likelier.results.records import Failure

__all__ = ["Failure", "Fits"]
