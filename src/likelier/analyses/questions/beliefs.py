"""A prior as its user states it, and as a clinician would: what it expects, and its worth."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from likelier.analyses.questions.mixture_fits import effective_sample_size
from likelier.core.errors import PriorError
from likelier.core.logs import softmax
from likelier.core.measures import MEASURES, RISK_CONTRASTS, EffectMeasure
from likelier.core.notes import Note
from likelier.core.priors import (
    OnLogOdds,
    Prior,
    Truncated,
    prior_on,
    risk_prior,
    stated_measure,
)
from likelier.core.spelling import mention
from likelier.core.values import FROM_FILE
from likelier.results.numbers import format_interval, format_number

if TYPE_CHECKING:
    from likelier.analyses.questions.history import Provenance

AS_ANALYSED = "As analysed"
MOST_PRIORS = 30
_WIDEST_RATIO = 1e4  # a prior whose 95% interval reaches further is as good as flat
_LONG_NUMBER = re.compile(r"\d+\.\d{4,}")
_SCORES = np.linspace(-5, 5, 101)


@dataclass(frozen=True)
class Belief:
    """A prior on the linear scale of `measure`. `source` says how one from studies was made."""

    measure: EffectMeasure
    prior: Prior
    source: "Provenance | None" = None

    @classmethod
    def read(
        cls,
        value: Prior | str,
        option: str,
        usual: EffectMeasure,
        outcome: str | None = None,
        *,
        is_free: bool = True,
    ) -> "Belief":
        """On the `usual` measure, unless that `is_free` to be another which the prior names.

        `outcome` chooses among those of a file of earlier studies.
        """
        stated = stated_measure(value)
        measure = (
            stated if stated and is_free and usual.has_null and stated.key != usual.key else usual
        )
        source = None
        named = FROM_FILE.fullmatch(value) if isinstance(value, str) else None
        if named and (stated or measure).key == measure.key:
            from likelier.analyses.questions.history import prior_from_studies  # loads the readers

            may_change = is_free and not stated
            measure, value, source = prior_from_studies(named, measure, option, outcome, may_change)
        if measure.has_null or stated:  # which refuses a measure that is not free to change
            return cls(measure, prior_on(measure, value, option), source)
        risk = value.risk if isinstance(value, OnLogOdds) else risk_prior(value, option)
        return cls(measure, OnLogOdds(risk), source)

    def notes(self, role: str) -> list[Note]:
        """`role` is what a sentence calls this prior."""
        message = f"{role} is {self.source}"
        return [Note("prior-from-studies", message, methods=message)] if self.source else []

    @property
    def text(self) -> str:
        """As it could be typed, but to four digits, and without the limits that any prior has."""
        prior = self.prior
        if isinstance(prior, Truncated) and prior.support == self.measure.support:
            prior = prior.prior
        return _LONG_NUMBER.sub(lambda found: f"{float(f'{float(found[0]):.4g}'):g}", str(prior))

    @cached_property
    def expects(self) -> tuple[float, float, float] | None:
        """The lower limit, median and upper limit of its central 95%, on the measure itself."""
        if not self.prior.proper:
            return None
        with np.errstate(over="ignore"):
            limits = self.measure.transform.forward(self.prior.quantile([0.025, 0.5, 0.975]))
        return tuple(limits.tolist())

    @property
    def words(self) -> str:
        """Such as "RR 1.00 (0.82 to 1.22)"."""
        unit = self.measure.unit
        if self.expects is None:
            return "flat"
        lower, median, upper = self.expects
        if unit == "ratio" and lower * _WIDEST_RATIO < 1 and upper > _WIDEST_RATIO:
            return "almost flat"
        middle = format_number(median, unit, min(upper - lower, 1 if unit == "ratio" else math.inf))
        return f"{abbreviation(self.measure)} {middle} ({format_interval(lower, upper, unit)})"

    def worth(self, patient_variance: float | None) -> float | None:
        """The patients who would bring as much information (Neuenschwander et al. 2020).

        `patient_variance` is the variance of a trial's estimate, times its size.
        """
        prior = self.prior
        if not prior.proper:
            return 0.0
        if isinstance(prior, OnLogOdds):
            return effective_sample_size(prior.risk)
        if not self.measure.has_null:
            patient_variance = 2 + 2 * math.cosh(min(abs(float(prior.quantile(0.5))), 700))
        return patient_variance and patient_variance * self._information

    @cached_property
    def _information(self) -> float:
        """Fisher's, about a shift; or 1 / variance, which is larger only if bounds hide some."""
        prior = self.prior
        shares, parts = zip(*prior.components, strict=True)
        x = np.array([part.quantile(special.ndtr(_SCORES)) for part in parts])
        weights = np.outer(shares, softmax(-(_SCORES**2) / 2))
        step = 1e-3 * np.gradient(x, axis=1)
        with np.errstate(all="ignore"):
            slopes = (prior.logpdf(x + step) - prior.logpdf(x - step)) / (2 * step)
        variance = (weights * (x - (weights * x).sum()) ** 2).sum()
        return max(float((weights * slopes**2)[np.isfinite(slopes)].sum()), 1 / variance)


def patient_variance(measure: EffectMeasure, risk: float | None) -> float | None:
    """Of the estimate from two equal arms at this risk, times the patients in both."""
    if risk is None or measure.key not in RISK_CONTRASTS:
        return None
    slope = math.exp(RISK_CONTRASTS[measure.key].log_link_slope(special.logit(risk)))
    return 4 * slope**2 / (risk * (1 - risk))


def abbreviation(measure: EffectMeasure) -> str:
    is_short = measure.key in MEASURES and measure.key != measure.parameter.partition(" ")[0]
    return measure.key.upper() if is_short else measure.key


def split_name(text: str) -> tuple[str, str]:
    """The two sides of NAME=PRIOR. The name may be missing."""
    file = FROM_FILE.fullmatch(text)  # whose name and weight may hold an = of their own
    cut = text.rfind("=", 0, file.end("start") if file else len(text))
    return text[: max(cut, 0)], text[cut + 1 :].strip()


def named_priors(given: Sequence[str]) -> dict[str, str]:
    """From texts of the form NAME=PRIOR. One without a name is numbered."""
    if len(given) > MOST_PRIORS:
        raise PriorError(f"{mention('under')} takes at most {MOST_PRIORS} priors")
    named: dict[str, str] = {}
    for number, text in enumerate(given, 1):
        name, prior = split_name(text)
        label, colon, _ = prior.partition(":")
        if colon and not name and label.strip().lower() not in ("from", *RISK_CONTRASTS):
            raise PriorError(f"{mention('under', text)}: write NAME=PRIOR, with an equals sign")
        name = " ".join(name.split()) or f"Prior {number}"
        if name.casefold() in map(str.casefold, [AS_ANALYSED, *named]):
            raise PriorError(f"{mention('under')}: two rows would be called {name!r}; rename one")
        named[name] = prior
    return named
