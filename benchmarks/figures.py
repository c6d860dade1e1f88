"""Figures and reports, and chain diagnostics beside ArviZ."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from scipy.signal import lfilter

import likelier as lk
from likelier.core.diagnostics import chain_diagnostics
from likelier.inference.pareto import psis


def review(studies: int) -> lk.Fit:
    rng = np.random.default_rng(studies)
    n = rng.integers(50, 500, studies)
    events = {"events_treatment": rng.binomial(n, 0.08), "events_control": rng.binomial(n, 0.1)}
    return lk.meta(pd.DataFrame({**events, "n_treatment": n, "n_control": n}))


def drawing(folder: Path) -> harness.Report:
    fits = {
        "Two arms": lk.compare((252, 304), (238, 303)),
        "13 studies": lk.meta(harness.EXAMPLES / "bcg.csv"),
        "150 studies": review(150),
        "Logistic regression": lk.logistic("low ~ age + smoke", harness.EXAMPLES / "birthwt.csv"),
    }
    rows = []
    for name, fit in fits.items():
        jobs = [partial(fit.plot, path=folder / f"figure.{kind}") for kind in ("svg", "pdf", "png")]
        jobs.append(partial(fit.report, folder / "report.html"))
        times = [harness.duration(harness.seconds(job)) for job in jobs]
        rows.append([name, *times, f"{(folder / 'report.html').stat().st_size / 1000:,.0f} kB"])
    return harness.Report(
        "Figures and reports",
        "From a finished fit to the file, with matplotlib already imported. The report includes "
        "its sensitivity analysis, and draws every figure twice: for a page and for a phone.",
        ["Fit", "SVG", "PDF", "PNG", "Report", "Report's size"],
        rows,
    )


def diagnostics() -> harness.Report:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        import arviz
    import xarray

    def with_arviz(draws: np.ndarray) -> None:
        data = xarray.Dataset({"x": (("parameter", "chain", "draw"), draws)})
        for method in ("bulk", "tail"):
            arviz.ess(data, method=method)
        arviz.rhat(data)
        arviz.mcse(data)

    rng, jobs = np.random.default_rng(1), {}
    for count, n in ((10, 10_000), (10_000, 1000)):
        draws = lfilter([1], [1, -0.5], rng.normal(size=(count, 4, n)))
        name = f"R-hat, ESS and MCSE of {count:,} parameters, 4 × {n:,} draws"
        jobs[name] = partial(chain_diagnostics, draws), partial(with_arviz, draws)
    if hasattr(arviz, "psislw"):
        logs = rng.normal(size=(3000, 4000))
        jobs["Pareto smoothing, 3,000 × 4,000"] = partial(psis, logs), partial(arviz.psislw, logs)
    with_arviz(draws[:1])  # so that nothing is compiled while it is timed
    rows = []
    for name, pair in jobs.items():
        ours, theirs = (harness.seconds(job, warm=False) for job in pair)
        rows.append([name, *map(harness.duration, (ours, theirs)), harness.rounded(theirs / ours)])
    return harness.Report(
        "Chain diagnostics",
        f"The same statistics of the same draws, beside ArviZ {arviz.__version__}. The chains are "
        "autoregressive, with correlation 0.5.",
        ["Job", "likelier", "ArviZ", "Times faster"],
        rows,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        harness.save("figures", drawing(Path(scratch)), diagnostics())
