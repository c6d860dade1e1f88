"""Bayesian analysis of yes/no outcomes.

The public names are listed in `__init__.pyi`. Each is imported when first used, so that an
analysis loads only the libraries that it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
