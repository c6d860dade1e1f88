"""Data and initial values for a model, as named arrays of numbers with NaN where missing."""

from likelier.data.modeldata.data import ModelData, read_inits, read_model_data

__all__ = ["ModelData", "read_inits", "read_model_data"]
