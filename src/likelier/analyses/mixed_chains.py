"""Any mixed model by the engine, which chooses its own samplers."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from likelier.analyses.chains import ChainSample, run_chains
from likelier.analyses.options import SamplingOptions
from likelier.core.arrays import Bools
from likelier.core.measures import RISK_RATIO
from likelier.engine.writing import ModelWriter, total
from likelier.inference.mixed import MixedDraws, MixedModel, Outcomes, UnknownSd

# The engine tries its samplers out in these iterations.
ADAPT = 1_000


def mixed_chains(model: MixedModel, settings: SamplingOptions, method: str = "auto") -> ChainSample:
    return run_chains(
        _written(model), settings, np.random.default_rng(settings.seed), ADAPT, method
    )


def chain_draws(model: MixedModel, sample: ChainSample) -> MixedDraws:
    """Without the evidence, which costs more draws."""
    values, count = sample.values, len(sample.weights)
    effects = np.array([values[f"u{k}"] for k in range(len(model.sds))] or np.zeros((0, 0, count)))
    return MixedDraws(
        model,
        values["beta"],
        dict(zip(model.scales, values.get("sd", ()), strict=True)),
        values.get("cor", np.zeros((0, count))),
        sample.weights,
        np.nan,
        np.nan,
        partial(np.take, effects, axis=2),
        sample.details,
        sample.chains,
    )


def _written(model: MixedModel) -> ModelWriter:
    written = ModelWriter()
    names: dict[float | UnknownSd, str] = {x: str(x) for x in model.sds}
    for k, scale in enumerate(model.scales, 1):
        names[scale] = written.sd(scale.prior, scale.guess)
        written.write(f"sd[{k}] <- {names[scale]}")
    written.outputs += ["sd"] if model.scales else []
    for j, prior in enumerate(model.priors, 1):
        if isinstance(prior, UnknownSd):
            written.write(f"beta[{j}] ~ dnorm(0, 1 / {names[prior]}^2)")
        else:
            written.unknown(f"beta[{j}]", prior)
    if model.groups is not None:
        _effects(written, model, model.groups.max() + 1, [names[sd] for sd in model.sds])
    for rows in (model.outcomes.trials > 0, model.outcomes.precision > 0):
        if rows.any():
            _likelihood(written, model, rows)
    return written


def _effects(written: ModelWriter, model: MixedModel, groups: int, sds: Sequence[str]) -> None:
    root = written.covariance_root("", sds, model.concentration)
    written.length = groups
    standard = [f"e{k}[j]" for k in range(len(sds))]
    for k, row in enumerate(root):
        written.write(f"{standard[k]} ~ dnorm(0, 1)")
        written.write(f"u{k}[j] <- {total(zip(row, standard, strict=True))}")
        written.outputs.append(f"u{k}")


def _likelihood(written: ModelWriter, model: MixedModel, rows: Bools) -> None:
    """Of rows that are all binomial, or all normal."""
    written.length, given = int(rows.sum()), written.given
    offset = np.broadcast_to(model.offset, len(rows))[rows]
    parts = [f"inprod({given(model.fixed[rows])}, beta[])", given(offset)]
    if model.groups is not None and model.effects is not None:
        group = given(model.groups[rows] + 1)
        parts += [f"u{k}[{group}] * {given(z)}" for k, z in enumerate(model.effects[rows].T)]
    x = written.let(" + ".join(parts))
    if model.bend:
        half = written.let(f"inprod({given(model.bend.design[rows])}, beta[]) / 2")
        gain = "exp" if model.bend.measure == RISK_RATIO else "cosh"
        x = written.let(f"{x} + {half} + arcsinh({gain}({x}) * sinh({half}))")
    totals, trials, precision, _ = (each[rows] for each in model.outcomes)
    if trials.any():
        written.write(f"{given(totals)} ~ dbin(ilogit({x}), {given(trials)})")
        own = Outcomes.binomial(totals, trials)
    else:
        written.write(f"{given(totals / precision)} ~ dnorm({x}, {given(precision)})")
        own = Outcomes.normal(totals / precision, 1 / precision)
    written.log_constant += (model.outcomes.constant[rows] - own.constant).sum()
