"""`simulate`: repeat any analysis over simulated data, and measure how it performs.

Each measure of performance comes with its Monte Carlo error.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from likelier.analyses.each import keywords_of
from likelier.analyses.running import repeats_an_analysis
from likelier.analyses.workers import Workers
from likelier.core.arrays import Bools, Floats
from likelier.core.errors import LikelierError, LimitError, OptionError
from likelier.core.notes import Note
from likelier.core.seeds import DEFAULT_SEED
from likelier.results.fit import Fit
from likelier.results.numbers import format_level, format_number
from likelier.results.sections import Description, Table

LABELS = {
    "estimate": "Average median",
    "bias": "Bias of the median",
    "rmse": "Root mean squared error",
    "width": "Average interval width",
    "coverage": "Interval holds the truth",
    "above_null": "Interval wholly above no effect",
    "below_null": "Interval wholly below no effect",
}


class Measured(NamedTuple):
    """An average over the runs, and its Monte Carlo standard error."""

    value: float
    mcse: float
    is_share: bool = False

    @classmethod
    def mean(cls, values: Floats | Bools) -> "Measured":
        values = np.asarray(values, dtype=float)
        with np.errstate(all="ignore"):
            mean = values.mean()
            error = np.sqrt(((values - mean) ** 2).sum() / (len(values) * (len(values) - 1)))
        return cls(float(mean), float(error), bool(np.isin(values, (0, 1)).all()))

    def root(self) -> "Measured":
        """The square root, with its error by the delta method."""
        root = math.sqrt(self.value)
        return Measured(root, self.mcse / (2 * root) if root else 0.0)

    def cells(self) -> tuple[str, str]:
        if self.is_share:
            decimals = 1 if self.mcse >= 5e-4 or not self.mcse else 3
            return f"{100 * self.value:.{decimals}f}%", f"{100 * self.mcse:.{decimals}f}%"
        width = 10 * self.mcse
        return format_number(self.value, width=width), format_number(self.mcse, width=width)


@dataclass(kw_only=True, eq=False, repr=False)
class Simulation(Fit):
    """`values` holds each measure's value in every run that did not fail.

    `estimates` holds, by parameter, a row for each such run: the lower limit, the median, the
    upper limit, the truth and the value of no effect, the last two NaN where there is none.
    """

    runs: int
    failures: int
    estimates: Mapping[str, Floats]
    values: Mapping[str, Floats]

    @cached_property
    def measures(self) -> dict[str, Measured]:
        return {name: Measured.mean(values) for name, values in self.values.items()}

    @cached_property
    def performance(self) -> dict[str, dict[str, Measured]]:
        """By parameter, those of `LABELS` that apply."""
        return {name: _performance(*rows.T) for name, rows in self.estimates.items()}

    def details(self) -> Mapping[str, Any]:
        def entries(found: Mapping[str, Measured]) -> dict[str, dict[str, float]]:
            return {name: {"value": m.value, "mcse": m.mcse} for name, m in found.items()}

        return {
            "runs": self.runs,
            "failures": self.failures,
            "measures": entries(self.measures),
            "performance": {name: entries(found) for name, found in self.performance.items()},
        }

    def describe(self) -> Description:
        rows = [(name, "Average", *found.cells()) for name, found in self.measures.items()]
        rows += [
            (name, LABELS[key], *each.cells())
            for name, found in self.performance.items()
            for key, each in found.items()
        ]
        footnote = "MCSE is the Monte Carlo standard error."
        if self.estimates:
            level = format_level(self.level)
            footnote = f"Intervals are equal-tailed {level} credible intervals. {footnote}"
        columns = ("Quantity", "Measure", "Value", "MCSE")
        repeated = f"The analysis ({self.model}) was repeated on {self.runs:,} simulated data sets."
        return Description(
            title="Simulation",
            read=[repeated],
            tables=[Table(columns, rows, labels=2, footnote=footnote)],
            accuracy=f"Computed by simulation, with seed {self.seed}.",
            methods=repeated,
        )


def _performance(
    lower: Floats, median: Floats, upper: Floats, truth: Floats, null: Floats
) -> dict[str, Measured]:
    with np.errstate(all="ignore"):
        found = {"estimate": Measured.mean(median), "width": Measured.mean(upper - lower)}
        if not np.isnan(truth).any():
            found["bias"] = Measured.mean(median - truth)
            found["rmse"] = Measured.mean((median - truth) ** 2).root()
    found = {key: each._replace(is_share=False) for key, each in found.items()}
    if "bias" in found:
        found["coverage"] = Measured.mean((lower <= truth) & (truth <= upper))
    if not np.isnan(null).any():
        found["above_null"] = Measured.mean(lower > null)
        found["below_null"] = Measured.mean(upper < null)
    return {key: found[key] for key in LABELS if key in found}


MAX_RUNS = 1_000_000

Truths = Mapping[str, float]


@repeats_an_analysis
def simulate(
    analysis: Callable[..., Fit],
    generate: Callable[..., Any],
    /,
    runs: int = 1000,
    *,
    truth: Truths | Callable[[np.random.Generator], Truths] | None = None,
    measures: Mapping[str, Callable[[Fit], float]] | None = None,
    seed: int | None = None,
    **options: Any,
) -> Simulation:
    """Run `analysis` on `runs` data sets from `generate(rng)`; a tuple is spread as arguments.

    `truth` gives parameters' true values, for bias and coverage. If it is a function, it draws
    them from `rng`, and they are passed on as `generate(rng, truth)`. Each of `measures` takes a
    fit to a number or a yes or no, to be averaged. `executor`, `workers` or `scheduler` says where
    to run, and other keywords go to the analysis. Each run has a generator of its own, which also
    seeds an analysis that takes a `seed`, so results depend on `seed` alone.
    """
    workers = Workers.take(options)
    seed = DEFAULT_SEED if seed is None else seed
    if not (callable(analysis) and callable(generate)):
        raise OptionError("give an analysis and a function that makes its data from a generator")
    for name, value, least in (("runs", runs, 2), ("seed", seed, 0)):
        if not (isinstance(value, int | np.integer) and value >= least):
            raise OptionError(f"{name} must be a whole number, {least} or more, not {value!r}")
    if runs > MAX_RUNS:
        raise LimitError(f"runs is limited to {MAX_RUNS:,}; pool several seeds for more")

    bound, takes_seed = partial(analysis, **options), "seed" in keywords_of(analysis)
    experiment = _Experiment(bound, takes_seed, generate, truth, measures or {}, seed)
    results = workers.map(experiment.run, range(runs), "Simulations")
    done = [result for result in results if isinstance(result, _Run)]
    errors = [result for result in results if isinstance(result, LikelierError)]
    if len(done) < 2:
        raise errors[0]
    return Simulation(
        analysis="simulate",
        method="simulation",
        model=done[0].analysis,
        level=done[0].level,
        seed=seed,
        runs=runs,
        failures=len(errors),
        estimates={name: _estimates(done, name) for name in done[0].estimates},
        values={name: np.array([run.values[name] for run in done]) for name in done[0].values},
        remarks=_notes(errors, done),
    )


@dataclass(frozen=True)
class _Run:
    """All that travels back. An estimate is a row of `Simulation.estimates`."""

    analysis: str
    level: float
    estimates: Mapping[str, tuple[float, ...]]
    values: dict[str, float]
    warned: bool


@dataclass(frozen=True)
class _Experiment:
    analysis: Callable[..., Fit]
    takes_seed: bool
    generate: Callable[..., Any]
    truth: Truths | Callable[[np.random.Generator], Truths] | None
    measures: Mapping[str, Callable[[Fit], float]]
    seed: int

    def run(self, index: int) -> _Run | LikelierError:
        rng = run_generator(self.seed, index)
        if callable(self.truth):
            truth = self.truth(rng)
            data = self.generate(rng, truth)
        else:
            truth, data = self.truth or {}, self.generate(rng)
        arguments = data if isinstance(data, tuple) else (data,)
        # Under one seed every fit would share its sampling error, which would never average out.
        seeding = {"seed": int(rng.integers(2**31))} if self.takes_seed else {}
        try:
            fit = self.analysis(*arguments, **seeding)
            if not isinstance(fit, Fit):
                raise TypeError(f"an analysis must return one Fit, not {type(fit).__name__}")
            return self._record(fit, truth)
        except LikelierError as error:
            return error.with_traceback(None)

    def _record(self, fit: Fit, truth: Truths) -> _Run:
        estimates = {}
        asked_for_nothing = not (truth or self.measures)
        for name in fit.parameters if asked_for_nothing else truth:
            estimate, null = fit[name].estimate(fit.level), fit.parameters[name].null
            known = truth.get(name, math.nan), math.nan if null is None else null
            estimates[name] = (*estimate, *known)
        values = {name: float(measure(fit)) for name, measure in self.measures.items()}
        warned = any(note.urgent for note in fit.remarks)
        return _Run(fit.analysis, fit.level, estimates, values, warned)


def run_generator(seed: int, index: int) -> np.random.Generator:
    """The generator of one run, whichever process it falls to."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index,)))


def _estimates(runs: list[_Run], name: str) -> Floats:
    """A parameter that some fits lack, such as a rare factor level, has fewer rows."""
    return np.array([run.estimates[name] for run in runs if name in run.estimates])


def _notes(errors: list[LikelierError], done: list[_Run]) -> list[Note]:
    notes, runs = [], len(errors) + len(done)
    if errors:
        commonest = Counter(map(str, errors)).most_common(1)[0][0]
        message = (
            f"{len(errors):,} of {runs:,} runs failed and are left out, which can bias every "
            f"figure. The commonest error: {commonest}"
        )
        notes.append(Note("runs-failed", message, urgent=True))
    if warned := sum(run.warned for run in done):
        message = f"{warned:,} of {runs:,} fits carried a warning of their own; they are included."
        notes.append(Note("runs-warned", message))
    return notes
