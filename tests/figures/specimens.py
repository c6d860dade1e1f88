"""Charts of every kind, ordinary and awkward, made without any analysis."""

import numpy as np
from scipy import stats
from scipy.signal import lfilter

from likelier.results.charts import (
    Area,
    Axis,
    Densities,
    Density,
    DensityPanel,
    Digraph,
    Forest,
    ForestRow,
    Interval,
    Line,
    Node,
    Panel,
    Panels,
    Plate,
    Points,
    Region,
    Rule,
)
from likelier.results.curves import chain_charts

MARKUP = ["=cmd|x", "+1", "@A1", "<script>alert(1)</script>", "A & B", "$x^$", "a|b", "Müller"]
ESCAPED = "red\x1b[31m text"
LONG = (
    "The Second International Collaborative Randomised Trial of Intravenous Magnesium in Suspected "
    "Acute Myocardial Infarction among Patients Admitted within Twelve Hours, Group 1992b"
)
SCRIPTS = [
    "Иванов 2011",
    "Παπαδόπουλος",
    "Nguyễn 2019",
    "北京协和医院 2020",
    "김민준 2018",
    "دراسة القاهرة",
]
SIDES = ("Lower with treatment", "Higher with treatment")


def around(centre, half_width):
    return Interval(*np.exp([centre, centre - half_width, centre + half_width]))


def forest(labels):
    rng = np.random.default_rng(len(labels))
    rows = []
    for i, label in enumerate(labels):
        se = rng.uniform(0.1, 1.2)
        seen, kept = rng.normal(-0.5, np.hypot(se, 0.4)), 0.16 / (0.16 + se**2)
        shrunken = around(-0.5 + kept * (seen + 0.5), 2 * se * kept**0.5)
        observed = {2: None, 4: Interval(0, 0, 3.1)}.get(i, around(seen, 2 * se))
        cells = [f"{rng.integers(40)}/{int(90 / se**2):,}" for _ in range(2)]
        rows.append(ForestRow(label, shrunken, observed, cells, weight=1 / (se**2 + 0.16)))
    rows.append(ForestRow("Overall", around(-0.5, 0.3), kind="summary", cells=("99/9,999",) * 2))
    rows.append(ForestRow("A new study", around(-0.5, 0.9), kind="prediction"))
    return Forest(
        name="forest",
        title="Odds ratio in each study, and overall",
        rows=rows,
        axis=Axis("Odds ratio", log=True),
        null=1,
        sides=SIDES,
        label_heading="Study",
        columns=("Treatment\nevents/n", "Control\nevents/n"),
        observed_heading="Observed\n(95% CI)",
        estimate_heading="Shrunken\n(95% CrI)",
        footnote="Heterogeneity τ = 0.40 (0.21 to 0.77)",
    )


def studies(count):
    return forest([f"Trial {i + 1}, {1960 + i % 60}" for i in range(count)])


def coefficients():
    rng = np.random.default_rng(40)
    rows = []
    for i in range(40):
        rows += [ForestRow(f"Predictors of kind {i // 10}", kind="heading")] * (i % 10 == 0)
        estimate = around(*((6, 9) if i == 7 else (rng.normal(0, 0.6), rng.uniform(0.02, 0.9))))
        rows.append(ForestRow(f"C(centre)[{i}]:age_at_entry", estimate, after=["0.52"]))
    axis = Axis("Odds ratio", log=True)
    return Forest(
        name="odds", title="Odds ratios", rows=rows, axis=axis, null=1, columns_after=["P(OR > 1)"]
    )


def curve(distribution, label="", **options):
    x = np.linspace(*distribution.ppf([1e-5, 1 - 1e-5]), 400)
    return Density(x, distribution.pdf(x), label, **options)


def densities():
    arms = [curve(stats.beta(253, 53), "Treatment"), curve(stats.beta(239, 66), "Control")]
    difference = DensityPanel(
        Axis("Risk difference (percentage points)", percent=True),
        [curve(stats.norm(0.043, 0.032))],
        [Area(0, np.inf, "P(difference > 0) = 91%")],
        null=0,
        sides=SIDES,
        title="Their difference",
    )
    risks = DensityPanel(Axis("Risk (%)", percent=True), arms, title="The risk in each arm")
    return Densities(name="densities", title="Two arms", panels=[risks, difference])


def awkward_densities():
    ratio = [
        curve(stats.lognorm(0.3, scale=0.5), "Posterior"),
        curve(stats.lognorm(1), "Prior", prior=True),
    ]
    areas = [Area(0, 0.8, "P(OR < 0.8) = 94%"), Area(1.2, np.inf, "P(OR > 1.2) = 0.2%")]
    far = [Area(0, np.inf, "P(difference > 0) < 0.001%")]
    panels = [
        DensityPanel(Axis("Odds ratio", log=True), ratio, areas, 1, SIDES),
        DensityPanel(Axis("Risk (%)", percent=True), [curve(stats.beta(0.5, 40))], title=LONG),
        DensityPanel(Axis("Difference"), [curve(stats.norm(-0.01, 2e-6))], far, 0, SIDES),
        DensityPanel(Axis(MARKUP[5]), [curve(stats.norm(i), m) for i, m in enumerate(MARKUP[:6])]),
    ]
    return Densities(name="awkward", title=LONG, panels=panels)


def panels():
    rng = np.random.default_rng(1)
    se, x = rng.uniform(0.05, 0.9, 20), np.linspace(14, 45, 50)
    funnel = [
        Region(np.exp([-2.5, -0.5, 1.5]), [1, 0, 1], "95% of studies"),
        Points(np.exp(rng.normal(-0.5, se)), se),
        Rule("x", 0.6, "Overall"),
        Rule("x", 1),
    ]
    risk = 1 / (1 + np.exp(0.05 * x - 0.4))
    bubbles = [
        Line(x, risk, "Median", 0.6 * risk, 1.4 * risk),
        Points(x[::9], risk[::9], sizes=x[::9] ** 4),
    ]
    levels = [Points(range(4), [0.1, 0.2, 0.3, 0.2], "", [0.05] * 4, [0.4] * 4)]
    factors = [Line(x, 10 ** (-x / 4), "Bayes factor"), Rule("y", 1, "No evidence")]
    percent = Axis("Risk (%)", percent=True)
    return Panels(
        name="panels",
        title="Four plots",
        panels=[
            Panel(Axis("Odds ratio", log=True), Axis("Standard error"), funnel, "Funnel", True),
            Panel(Axis("Age"), percent, bubbles, "Bubbles"),
            Panel(Axis("Centre", categories=MARKUP[2:6]), percent, levels, "Levels"),
            Panel(Axis("Width", log=True), Axis("Bayes factor", log=True), factors),
        ],
    )


def chains():
    rng = np.random.default_rng(2)
    noise = rng.normal(size=(4, 2000))
    slow = lfilter([1], [1, -0.995], noise)
    draws = [np.exp(0.3 * noise), slow, 1.0 * (noise > -1), np.ones_like(noise)]
    return chain_charts(["OR", "b[2]", "pos.prob", "fixed"], draws, start=7001)


def graph():
    kinds = {
        "constant": "x[j] x.bar",
        "observed": "Y[i,j]",
        "deterministic": "mu[i,j] sigma alpha0",
        "stochastic": "alpha[i] beta[i] alpha.c alpha.tau beta.c beta.tau tau.c state[j]",
    }
    marks = dict.fromkeys(["Y[i,j]", "alpha.c", "alpha.tau", "beta[i]", "tau.c"], "marked")
    marks["alpha[i]"] = "focus"
    children = {
        "alpha[i]": "alpha.c alpha.tau",
        "beta[i]": "beta.c beta.tau",
        "mu[i,j]": "alpha[i] beta[i] x[j] x.bar state[j]",
        "Y[i,j]": "mu[i,j] tau.c",
        "sigma": "tau.c",
        "alpha0": "alpha.c beta.c x.bar",
        "state[j]": "state[j]",
    }
    return Digraph(
        name="graph",
        title="Growth curves",
        nodes=[Node(n, kind, marks.get(n)) for kind, names in kinds.items() for n in names.split()],
        edges=[(p, child) for child, parents in children.items() for p in parents.split()],
        plates=[
            Plate("i in 1:N", ["alpha[i]", "beta[i]", "mu[i,j]", "Y[i,j]"]),
            Plate("j in 1:T", ["x[j]", "state[j]", "mu[i,j]", "Y[i,j]"]),
        ],
    )


SPECIMENS = {
    "one study": lambda: studies(1),
    "two studies": lambda: studies(2),
    "thirteen studies": lambda: studies(13),
    "labels": lambda: forest([*MARKUP, ESCAPED, LONG, "x" * 90, *SCRIPTS]),
    "coefficients": coefficients,
    "densities": densities,
    "awkward densities": awkward_densities,
    "panels": panels,
    "trace": lambda: chains()[0],
    "rank": lambda: chains()[1],
    "autocorrelation": lambda: chains()[2],
    "graph": graph,
}
