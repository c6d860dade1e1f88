"""The errors that likelier raises on purpose. The command line prints them without a traceback."""


class LikelierError(Exception):
    """Base of every error whose message is meant for the user."""


class DataError(LikelierError, ValueError):
    """A file, table or count cannot be used as given."""


class OptionError(LikelierError, ValueError):
    """An option has a bad value, or does not go with the others."""


class PriorError(OptionError):
    """A prior cannot be read, or does not suit its parameter."""


class ModelError(LikelierError, ValueError):
    """A model or formula is malformed, or contradicts its data."""


class LimitError(LikelierError):
    """The input is past one of the stated limits."""


class NumericalError(LikelierError, ArithmeticError):
    """A computation could not reach the accuracy that an answer needs."""


class MissingExtraError(LikelierError, ImportError):
    """A feature needs an optional package that is not installed."""

    @classmethod
    def of(cls, feature: str, extra: str) -> "MissingExtraError":
        return cls(
            f"{feature} needs the '{extra}' extra: "
            f'in a clone of likelier, run pip install ".[{extra}]"'
        )
