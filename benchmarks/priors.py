"""What a panel of six priors costs, in fits."""

import harness  # isort: skip

import statistics
from functools import partial

import pandas as pd

import likelier as lk

PRIORS = [
    "normal(0, 1)",
    "95% between 0.8 and 1.25",
    "normal(-0.3, 0.3)",
    "normal(0.3, 0.55)",
    "normal(-0.4, 0.12)",
    "0.7*normal(-0.3, 0.1) + 0.3*normal(0, 1)",
]
COLON = pd.read_csv(harness.EXAMPLES / "colon.csv").dropna()
ARMS = {"arm": "arm", "control": "observation"}
ANALYSES = {
    "`compare`: 27/295 against 52/307": partial(lk.compare, "27/295", "52/307"),
    "`meta`: 6 trials": partial(lk.meta, harness.EXAMPLES / "lidocaine.csv"),
    "`meta`: 22 trials": partial(lk.meta, harness.EXAMPLES / "blockers.csv"),
    f"`logistic`: {len(COLON)} patients": partial(
        lk.logistic, "died ~ arm + age + nodes + sex", COLON, **ARMS
    ),
    "`logistic`, with group effects": partial(
        lk.logistic, "died ~ arm + age + nodes + (1|grade)", COLON, **ARMS
    ),
}


def costs(name: str, measure: str) -> tuple[float, float, float]:
    """Of the default priors, of one of the six on average, and of the panel."""
    asked = {"measure": measure, "event_is": "bad", "threshold": ["rr:0.9", "rd:-0.02"]}

    def seconds(budget: float, **priors: object) -> float:
        return harness.seconds(lambda: str(ANALYSES[name](**asked, **priors)), budget)

    option, start = ("prior_slope", "arm=") if "logistic" in name else ("prior_effect", "")
    alone = statistics.fmean(seconds(0.2, **{option: start + prior}) for prior in PRIORS)
    return seconds(0.5), alone, seconds(1.0, under=PRIORS)


def main() -> None:
    rows = []
    for name in ANALYSES:
        for measure in ("or", "rr"):
            default, alone, panel = times = costs(name, measure)
            ratios = f"{panel / alone:.1f}", f"{panel / default:.1f}"
            rows.append([name, measure, *map(harness.duration, times), *ratios])
    method = (
        "From the data to the printed answer, with a threshold on the risk ratio and one on the "
        "risk difference. The panel is the default analysis and six priors under `--under`: five "
        "normals and a mixture. One fit is the mean of the six analyses that each have one of "
        "them as their own prior. The default of `compare` has a beta prior on each risk, which "
        "needs far less work than any prior on an effect."
    )
    columns = ("Analysis", "Measure", "Default", "One fit", "Panel", "In fits", "In defaults")
    harness.save("priors", harness.Report("A panel of six priors", method, columns, rows))


if __name__ == "__main__":
    main()
