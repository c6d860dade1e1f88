"""Files and data frames, turned into validated counts, patient rows and model data."""
