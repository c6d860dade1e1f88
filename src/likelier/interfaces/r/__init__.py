"""rjags's functions for R, which reach likelier through reticulate."""

from pathlib import Path


def rjags() -> str:
    """The file that an R script gives to `source`, in place of `library(rjags)`."""
    return str(Path(__file__).with_name("rjags.R"))
