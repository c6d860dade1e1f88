"""Publication bias and the regression on the control risk, beside JAGS: speed and agreement."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import harness
import numpy as np
from harness import Report, duration, rounded, seconds
from scipy import special

import likelier as lk
from likelier.core.diagnostics import chain_diagnostics
from likelier.core.priors import parse_prior
from likelier.inference.frequentist import Observed
from likelier.inference.selection_models import (
    MEAN,
    TAU,
    BiasModel,
    StepFunction,
    standard_biases,
)

EFFECTIVE_DRAWS, ITERATIONS = 10_000, 40_000
PRIORS = lk.Normal(0, 1), lk.HalfNormal(0.5)

# The studies' own effects are integrated out, and one Poisson zero carries all the selection,
# which saves JAGS most work. `ratio` makes the chances those of a cumulative Dirichlet.
SELECTION = """model {{
  for (i in 1:k) {{
    precision[i] <- 1 / (se[i]^2 + tau^2)
    y[i] ~ dnorm(mu, precision[i])
    for (s in 1:steps) {{
      passes[i, s] <- pnorm(mu - z[s] * se[i], 0, precision[i]){other_tail}
    }}
    log_published[i] <- log(chance[steps + 1] + inprod(drop, passes[i, ]))
  }}
  chance[1] <- 1
  for (s in 1:steps) {{
    ratio[s] ~ dbeta(steps + 1 - s, 1)
    chance[s + 1] <- chance[s] * ratio[s]
    drop[s] <- chance[s] - chance[s + 1]
  }}
  zero ~ dpois(1000 + sum(log_published) - inprod(counts, log(chance)))
  mu ~ dnorm(0, 1)
  tau ~ dnorm(0, 1 / 0.5^2) T(0, )
}}"""
OTHER_TAIL = " + pnorm(-mu - z[s] * se[i], 0, precision[i])"
CONTROL_RISK = """model {
  for (i in 1:k) {
    x[i] ~ dnorm(centre, 1 / spread^2)
    own[i] ~ dnorm(0, 1)
    control[i] ~ dbin(ilogit(x[i]), n0[i])
    treated[i] ~ dbin(ilogit(x[i] + effect + slope * (x[i] - centre) + tau * own[i]), n1[i])
  }
  centre ~ dnorm(0, 1 / 10^2)
  spread ~ dnorm(0, 1 / 2^2) T(0, )
  effect ~ dnorm(0, 1 / 2.5^2)
  slope ~ dnorm(0, 1)
  tau ~ dnorm(0, 1 / 0.5^2) T(0, )
}"""


def jags(model, data, nodes):
    """The time to the effective draws of every node, and each one's mean and Monte Carlo error."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("model.bug", "data.R", "draws.csv")]
        files[0].write_text(model)
        lines = (f"{name} <- c({', '.join(map(str, np.ravel(x)))})\n" for name, x in data.items())
        files[1].write_text("".join(lines))
        script = harness.ROOT / "benchmarks" / "peers" / "timed.R"
        command = ["Rscript", script, *files, str(ITERATIONS), *nodes]
        set_up, sampling = map(float, subprocess.check_output(command, text=True).split())
        draws = np.loadtxt(files[2], delimiter=",", skiprows=1).T
    effective = chain_diagnostics(draws[:, None]).ess_bulk
    time = set_up + sampling * EFFECTIVE_DRAWS / effective.min()
    return time, draws.mean(axis=1), draws.std(axis=1) / np.sqrt(effective)


def literature(size):
    """Made-up studies, of which those that are not significant are published one time in three."""
    rng = np.random.default_rng(1)
    errors = rng.uniform(0.08, 0.5, 10 * size)
    estimates = rng.normal(0.2, np.hypot(0.15, errors))
    seen = (estimates > 1.96 * errors) | (rng.uniform(size=errors.size) < 1 / 3)
    return Observed(estimates[seen][:size], errors[seen][:size])


def adjust(studies, favours="higher"):
    data = {"yi": studies.estimate, "sei": studies.error}
    return lk.meta(data, estimate_is="log-or", publication_favours=favours).to_dict()


def selection_in_jags(studies, step):
    z = studies.estimate / studies.error
    p = special.ndtr(-z) if step.direction else 2 * special.ndtr(-np.abs(z))
    data = {
        "k": z.size,
        "y": studies.estimate,
        "se": studies.error,
        "steps": len(step.steps),
        "z": -special.ndtri(np.array(step.steps) / (1 if step.direction else 2)),
        "counts": np.bincount(np.searchsorted(step.steps, p), minlength=len(step.steps) + 1),
        "zero": 0,
    }
    model = SELECTION.format(other_tail="" if step.direction else OTHER_TAIL)
    return jags(model, data, ["mu", "tau"])


def selection_models():
    studies, rows = literature(40), []
    ours, either = (seconds(partial(adjust, studies, side)) for side in ("higher", "either"))
    biases = standard_biases([1], studies.error, *[parse_prior("halfcauchy(1)")] * 2)
    for step in (bias for bias in biases if isinstance(bias, StepFunction)):
        time, means, errors = selection_in_jags(studies, step)
        found = BiasModel(*PRIORS, step).integrate(studies).refined(4).refined(16)
        own = found.values[[MEAN, TAU]] @ found.weights
        name = f"{'One' if step.direction else 'Two'}-sided, {', '.join(map(str, step.steps))}"
        agreement = (
            f"{means[0]:.4f}",
            f"{own[0]:.4f}",
            f"{np.abs((own - means) / errors).max():.1f}",
        )
        rows.append((name, duration(time), rounded(time / ours), *agreement))
    method = (
        f"40 made-up studies. likelier takes {duration(ours)} for the main analysis, all 36 models "
        f"and their JSON, or {duration(either)} for the 60 that allow either direction. JAGS fits "
        f"one model, with an effect and heterogeneity, to {EFFECTIVE_DRAWS:,} bulk effective draws "
        f"of both (scaled from {ITERATIONS:,} iterations), and gives no evidence for it. The gap "
        "is the larger of those in their two means, in JAGS's Monte Carlo errors."
    )
    columns = "Steps", "JAGS", "Times the whole average", "Effect in JAGS", "In likelier", "Gap"
    return Report("Publication bias", method, columns, rows)


def growth():
    rows, before = [], None
    for size in (4, 40, 400, 4000):
        time = seconds(partial(adjust, literature(size)), warm=size < 1000)
        rows.append((f"{size:,}", duration(time), rounded(time / before) if before else ""))
        before = time
    columns = "Studies", "Time", "Times the row above"
    return Report("Publication bias in more studies", "The same, all 36 models.", columns, rows)


def regress(data):
    return lk.meta(data, control_risk_regression=True).to_dict()["control_risk_regression"]


def control_risk():
    rows = []
    for name in ("lidocaine", "bcg", "magnesium", "catheters", "blockers", "streptokinase"):
        (data,) = lk.read_studies(harness.EXAMPLES / f"{name}.csv")
        (treated, n1), (control, n0) = data.arms
        counts = {"k": len(data), "treated": treated, "n1": n1, "control": control, "n0": n0}
        time, means, errors = jags(CONTROL_RISK, counts, ["slope", "tau", "effect", "spread"])
        ours, found = seconds(partial(regress, data)), regress(data)["parameters"]
        keys = "slope", "residual_tau", "log_odds_ratio", "control_sd"
        own = np.array([found[key]["mean"] for key in keys])
        agreement = (
            f"{means[0]:.3f}",
            f"{own[0]:.3f}",
            f"{np.abs((own - means) / errors).max():.1f}",
        )
        times = duration(ours), duration(time), rounded(time / ours)
        rows.append((f"{name} ({len(data)} studies)", *times, *agreement))
    method = (
        "likelier: the main analysis, the regression and their JSON. JAGS: the regression in one "
        f"form, untuned, to {EFFECTIVE_DRAWS:,} bulk effective draws of the slope, τ, the effect "
        "and the controls' sd. The gap is the largest of those in their means, in JAGS's Monte "
        "Carlo errors."
    )
    columns = "Data", "likelier", "JAGS", "Times faster", "Slope in JAGS", "In likelier", "Gap"
    return Report("Regression on the control risk", method, columns, rows)


if __name__ == "__main__":
    harness.save("publication-bias", selection_models(), growth(), control_risk())
