"""Numbers as a reader wants them: enough digits to matter, and never a false 0, 1 or 100%."""

import math

from likelier.core.logs import LOG_TEN
from likelier.core.marginals import Marginal
from likelier.core.measures import Unit

LEAST_PERCENTAGE = 1e-5  # a smaller probability is written with a power of ten


def format_number(value: float, unit: Unit = "plain", width: float = math.inf) -> str:
    """A value, precise enough to show its place in an interval of the given `width`."""
    if math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "infinite" if value > 0 else "-infinite"
    if unit in ("risk", "difference"):
        value, width = 100 * value, 100 * width
    if 0 < width < math.inf:
        decimals = 2 - _exponent(width if unit == "plain" else 5 * width)
    else:
        decimals = 2 - _exponent(value) if unit == "plain" or value else 0
    if unit == "ratio":
        rounded = float(f"{value:.3g}")  # so that 9.996 is 10.0, like its neighbours
        decimals = max(decimals, 1 - _exponent(value) if value < 1 else 2 - _exponent(rounded))
    elif unit == "risk":
        decimals = max(decimals, 1, 1 - _exponent(min(value, 100 - value)))
    elif unit == "difference":
        decimals = max(decimals, 1)
    text = _with_decimals(value, decimals)
    return text + "%" if unit == "risk" else text


def format_interval(lower: float, upper: float, unit: Unit = "plain") -> str:
    return " to ".join(_limit(limit, unit, upper - lower) for limit in (lower, upper))


def format_estimate(marginal: Marginal, unit: Unit = "plain", level: float = 0.95) -> str:
    """The median with its interval: "1.32 (0.88 to 1.98)"."""
    lower, median, upper = marginal.estimate(level)
    return f"{format_number(median, unit, upper - lower)} ({format_interval(lower, upper, unit)})"


def format_level(level: float) -> str:
    return f"{100 * level:.10g}%"


def percent_decimals(percentage: float, fewest: int) -> int:
    """The decimals that keep it from being written as 0 or 100, unless it is so."""
    enough = (d for d in range(fewest, 6) if round(percentage, d) not in (0, 100))
    return next(enough, fewest)


def format_error(error: float) -> str:
    """A numerical error in a probability, to one digit. None is claimed to be below 1e-6."""
    return f"{max(error, 1e-6):.0e}".replace("e-0", "e-")


def format_probability(p: float, resolution: float = 0.0) -> str:
    return format_log_probability(-math.inf if p <= 0 else math.log(p), resolution)


def format_log_probability(log_p: float, resolution: float = 0.0) -> str:
    """A probability; `resolution` is the smallest that the method could have told from zero."""
    if math.isnan(log_p):
        return "undefined"
    p, rest = math.exp(log_p), -math.expm1(min(log_p, 0.0))
    floor = min(_round_bound(max(resolution, LEAST_PERCENTAGE)), 0.5)
    if rest < floor:
        return f">{100 - 100 * floor:.10g}%"
    if p < floor:
        exact = resolution == 0 and math.isfinite(log_p)
        return format_from_log(log_p, 2) if exact else f"<{100 * floor:.10g}%"
    return f"{100 * p:.{max(1, -_exponent(100 * min(p, rest)))}f}%"


def format_tail(marginal: Marginal, x: float, *, above: bool) -> str:
    """The probability of lying above, or below, `x`."""
    log_below, log_above = marginal.log_sides(x)
    return format_log_probability(log_above if above else log_below, marginal.resolution)


def format_from_log(log_value: float, digits: int = 3) -> str:
    """A positive number from its log, which may lie beyond the range of floating point."""
    if math.isnan(log_value):
        return "undefined"
    if math.isinf(log_value):
        return "infinite" if log_value > 0 else "0"
    log10 = log_value / LOG_TEN
    if -3 <= log10 < 6:
        value = math.exp(log_value)
        return f"{value:,.{max(0, digits - 1 - _exponent(value))}f}"
    exponent = math.floor(log10)
    mantissa = round(10 ** (log10 - exponent), digits - 1)
    if mantissa >= 10:
        mantissa, exponent = 1.0, exponent + 1
    return f"{mantissa:.{digits - 1}f}e{exponent}"


def _round_bound(value: float) -> float:
    """The least of 1, 2 or 5 times a power of ten that is not below a value."""
    power = 10.0 ** _exponent(value)
    return next(k * power for k in (1, 2, 5, 10) if k * power >= value * (1 - 1e-9))


def _limit(value: float, unit: Unit, width: float) -> str:
    """With a digit or two more if it would seem to touch no effect, yet lies to one side of it."""
    null = "1" if unit == "ratio" else "0"
    for finer in (1, 10, 100):
        text = format_number(value, unit, width / finer)
        if text.rstrip("0") != f"{null}." and text != null:
            return text
    return format_number(value, unit, width)


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)) + 1e-12) if value else 0


def _with_decimals(value: float, decimals: int) -> str:
    if round(value, decimals) == 0:
        return "0" if decimals > 4 else f"{0:.{max(decimals, 0)}f}"
    exponent = _exponent(value)
    if -4 <= exponent < 7:
        return f"{value:.{min(max(decimals, 0), 12)}f}"
    mantissa, power = f"{value:.{min(max(decimals + exponent, 0), 12)}e}".split("e")
    return f"{mantissa}e{int(power)}"
