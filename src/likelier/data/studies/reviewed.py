"""What a review states about one of its analyses, and the result that it stores."""

from collections.abc import Mapping
from dataclasses import dataclass, field

SWAPPED = " (not having the event)"  # ends the name of an analysis whose events are swapped


@dataclass(frozen=True)
class ReviewSettings:
    """How the review runs an analysis. None is what the file does not show.

    `measure` is or, rr, rd, peto, hr, irr, md or smd, or else the review's own words; `model` is
    common or random; the methods are as RevMan names them (MH, IV, PETO; DL, REML; Wald, HKSJ).
    `swapped` says that the review's results are about the people without the event. The two ends
    of its forest plot have `left_label` and `right_label`, which tell whether the event is good.
    """

    measure: str | None = None
    model: str | None = None
    method: str | None = None
    tau_estimator: str | None = None
    interval_method: str | None = None
    level: float | None = None
    swapped: bool = False
    treatment: str | None = None
    control: str | None = None
    left_label: str | None = None
    right_label: str | None = None
    total: bool | None = None
    subtotals: bool | None = None


@dataclass(frozen=True)
class StoredResult:
    """The review's own pooled result. A ratio is not a logarithm, and I² is a percentage."""

    estimate: float
    lower: float
    upper: float
    tau_squared: float | None
    q: float | None
    i_squared: float | None


@dataclass(frozen=True)
class AsReviewed:
    """Goes with the studies of a review's analysis. `subtotals` are by the subgroups' labels.

    `better` is the side of no effect that its labels say favours the treatment: higher or lower.
    """

    settings: ReviewSettings
    stored: StoredResult | None = None
    subtotals: Mapping[str, StoredResult] = field(default_factory=dict)
    better: str | None = None
