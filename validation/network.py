"""`network` against long JAGS runs, published analyses, other programs' files, and R's netmeta.

    python validation/network.py FOLDER REFERENCE.json LAYOUTS [RSCRIPT]

FOLDER holds the networks that the reference names, as NAME.csv, and LAYOUTS the files named below.
They come with R's multinma, gemtc, netmeta and metadat, and with MetaInsight. RSCRIPT is that of an
R with netmeta. Exit status 1 means that a figure is too far out.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import calibration_network as simulated
import numpy as np
import pandas as pd
from accuracy import MOST_ERRORS, distances

import likelier as lk

# The priors of NICE's technical support documents (TSD), but on every contrast alike.
VAGUE = {"prior_effect": "normal(0, 100)", "prior_baseline": "normal(0, 100)"}
# Mean and sd of each log odds ratio, the median of τ; and the deviance and DIC. From TSD 4.
SMOKING = {
    "Self-help": (0.49, 0.40),
    "Individual counselling": (0.84, 0.24),
    "Group counselling": (1.10, 0.44),
}
SMOKING_FIT = {"tau": 0.82, "residual_deviance": 54.0, "dic": 99.0}
THROMBOLYTICS = {
    "t-PA": (0.002, 0.030),
    "Acc t-PA": (-0.177, 0.043),
    "SK + t-PA": (-0.049, 0.046),
    "r-PA": (-0.124, 0.060),
    "PTCA": (-0.476, 0.101),
    "UK": (-0.203, 0.221),
    "ASPAC": (0.016, 0.037),
}
THROMBOLYTICS_FIT = {"residual_deviance": 105.9, "dic": 163.9}
# Dias et al. (2010): the direct and the indirect log odds ratio with their sds, and p. No multi-arm
# trial has both treatments of any of these, so every way of splitting them is the same.
SPLITS = {
    ("ASPAC", "Acc t-PA"): (1.409, 0.415, 0.165, 0.057, 0.001),
    ("r-PA", "SK"): (-0.060, 0.089, -0.175, 0.081, 0.34),
    ("PTCA", "SK"): (-0.666, 0.185, -0.393, 0.120, 0.22),
    ("UK", "SK"): (-0.369, 0.518, -0.168, 0.244, 0.73),
    ("PTCA", "t-PA"): (-0.545, 0.417, -0.475, 0.108, 0.88),
    ("UK", "t-PA"): (-0.295, 0.347, -0.144, 0.290, 0.74),
    ("r-PA", "Acc t-PA"): (0.019, 0.066, 0.135, 0.101, 0.34),
    ("PTCA", "Acc t-PA"): (-0.216, 0.118, -0.477, 0.174, 0.21),
    ("UK", "Acc t-PA"): (0.143, 0.356, -0.136, 0.288, 0.55),
}
NEAR = 0.1  # of a published sd, which allows for its rounding and for both Monte Carlo errors
# Each file's long form, and the names of its treatments if it numbers them.
LAYOUTS = {
    "certolizumab-metainsight-long.csv": ("certolizumab", []),
    "certolizumab-metainsight-wide.csv": ("certolizumab", []),
    "dogliotti2014-netmeta-pairwise.csv": ("dogliotti2014", []),
    "smoking-winbugs.csv": ("smoking", ["No intervention", *SMOKING]),
    "thrombolytics-winbugs.txt": (
        "thrombolytics",
        ["SK", "t-PA", "Acc t-PA", "SK + t-PA", "r-PA", "TNK", "PTCA", "UK", "ASPAC"],
    ),
}
LINDE = "linde2016-netmeta-contrasts.csv"


def heading(*names):
    print("\n|", " | ".join(names), "|\n" + "|---" * len(names) + "|")


def row(*cells):
    print("|", " | ".join(f"{x:.3g}" if isinstance(x, float) else str(x) for x in cells), "|")


def against_jags(folder, references):
    heading("Network", "Model", "Computed by", "Figures", "Root mean square", "Largest", "In")
    worst = 0
    for name, model, theirs in ((k, *x) for k, own in references.items() for x in own.items()):
        base = theirs["reference"]
        fit = lk.network(folder / f"{name}.csv", model=model, reference=base, event_is="bad")
        found = {
            treatment: distances(fit[f"log_odds_ratio[{treatment} vs {base}]"], summary)
            for treatment, summary in theirs["log_odds_ratio"].items()
        }
        found |= {"tau": distances(fit["tau"], theirs["tau"])} if model == "random" else {}
        values, deviance = fit.to_dict(), theirs["residual_deviance"]
        gap = values["model_fit"]["residual_deviance"] - deviance["mean"]
        found["deviance"] = [gap / np.hypot(values["model_fit"]["mcse"], deviance["mcse_mean"])]
        for entry in values["ranks"]:
            if (rank := theirs["rank"][entry["treatment"]])["mcse_mean"]:
                places = np.arange(1, len(fit.treatments) + 1)
                variance = entry["probabilities"] @ (places - entry["mean"]) ** 2
                error = np.sqrt(variance / values["computation"]["effective_draws"])
                gap = (entry["mean"] - rank["mean"]) / np.hypot(error, rank["mcse_mean"])
                found[f"rank of {entry['treatment']}"] = [gap]
        every = np.abs(np.concatenate([*found.values()]))
        key = max(found, key=lambda key: np.abs(found[key]).max())
        row(name, model, fit.method, every.size, np.sqrt(np.mean(every**2)), every.max(), key)
        worst = max(worst, every.max())
    return worst < MOST_ERRORS


def against_papers(folder):
    heading("Network", "Quantity", "Published", "With their priors", "By default")
    cases = [
        ("smoking", "No intervention", "random", SMOKING, SMOKING_FIT),
        ("thrombolytics", "SK", "common", THROMBOLYTICS, THROMBOLYTICS_FIT),
    ]
    agrees = True
    for name, base, model, effects, others in cases:
        theirs = VAGUE | ({"prior_tau": "uniform(0, 5)"} if model == "random" else {})
        fits = [
            lk.network(folder / f"{name}.csv", model=model, reference=base, **priors)
            for priors in (theirs, {})
        ]
        for treatment, (mean, sd) in effects.items():
            ours = [fit[f"log_odds_ratio[{treatment} vs {base}]"] for fit in fits]
            pairs = [(mean, sd), *((x.mean, x.sd) for x in ours)]
            row(name, treatment, *("{:.3f} ({:.3f})".format(*pair) for pair in pairs))
            agrees &= np.allclose(pairs[1], pairs[0], rtol=0, atol=NEAR * sd)
        for key, value in others.items():
            ours = [x[key].median if key in x else x.to_dict()["model_fit"][key] for x in fits]
            row(name, key, *(f"{x:.{2 if key == 'tau' else 1}f}" for x in (value, *ours)))
            agrees &= abs(ours[0] / value - 1) < 0.02
    return agrees


def against_published_splits(folder):
    file = folder / "thrombolytics.csv"
    alike, default = (
        lk.network(file, model="common", inconsistency=True, **priors).to_dict()["inconsistency"]
        for priors in (VAGUE, {})
    )
    heading("Split", "Published: direct", "Indirect", "p", "Ours: direct", "Indirect", "p")
    agrees = True
    for pair, (direct, direct_sd, indirect, indirect_sd, p) in SPLITS.items():
        (ours,) = (x for x in alike["splits"] if {x["treatment"], x["against"]} == {*pair})
        sign = 1 if ours["treatment"] == pair[0] else -1
        found = [sign * np.log(ours[side]["median"]) for side in ("direct", "indirect")]
        row(" vs ".join(pair), direct, indirect, p, *(round(x, 3) for x in (*found, ours["p"])))
        # Medians against means, and from fewer draws.
        gaps = np.subtract(found, (direct, indirect)) / (direct_sd, indirect_sd)
        agrees &= np.abs(gaps).max() < 2 * NEAR and abs(ours["p"] - p) < 0.06
    least = min(default["splits"], key=lambda x: x["p"])
    print(
        f"\nWith the default priors the least p of {len(default['splits'])} is {least['p']:.2g}, "
        f"for {least['treatment']} vs {least['against']}; across designs it is "
        f"{default['global']['p']:.2g}."
    )
    return agrees and {least["treatment"], least["against"]} == {*next(iter(SPLITS))}


def under_consistency(runs=400):
    """How often each check cries wolf, in networks that are drawn from the model itself."""
    heading("Simulated networks", "Global p below 0.05", "A split's p below 0.05")
    agrees = True
    for name, arms in {"Ordinary": ((-1, 1), (20, 300)), "Sparse": ((-3.5, 1), (10, 50))}.items():
        rng, overall, splits = np.random.default_rng(1), [], []
        for _ in range(runs):
            theta, tau, _ = simulated.population(rng, 1)
            table, options = simulated.binomial(rng, *simulated.arms(rng, theta, tau), *arms)
            fit = lk.network(table, inconsistency=True, draws=1000, **options)
            found = fit.to_dict()["inconsistency"]
            overall.append(found["global"]["p"] < 0.05)
            splits += [each["p"] < 0.05 for each in found["splits"]]
        row(name, f"{np.mean(overall):.1%}", f"{np.mean(splits):.1%}")
        agrees &= max(np.mean(overall), np.mean(splits)) < 0.05 + 3 * np.sqrt(0.05 * 0.95 / runs)
    return agrees


def long_form(pairs):
    """Of Linde's table, which has the counts beside the contrasts."""
    names = ("study", "treatment", "events", "n")
    sides = [pairs[["id", *(f"{x}{k}" for x in ("treat", "resp", "n"))]] for k in (1, 2)]
    return pd.concat(x.set_axis(names, axis=1) for x in sides).drop_duplicates()


def against_long_forms(folder, layouts):
    heading("File", "Read as", "Studies", "Largest difference, in Monte Carlo errors")
    cases = {file: (folder / f"{name}.csv", names) for file, (name, names) in LAYOUTS.items()}
    cases[LINDE] = long_form(pd.read_csv(layouts / LINDE)), []
    agrees = True
    for file, (long, names) in cases.items():
        renamed = [f"{number}={name}" for number, name in enumerate(names, 1)]
        expected = lk.network(long)
        base = expected.to_dict()["reference"]
        fit = lk.network(layouts / file, treatment_name=renamed, reference=base)
        gaps = [
            abs(fit[x].mean - expected[x].mean) / (np.sqrt(2) * fit[x].diagnostics["mcse"])
            for x in expected.parameters
            if x.startswith(("log_", "tau"))
        ]
        row(file, fit.data["layout"], fit.data["studies"], max(gaps))
        agrees &= max(gaps) < MOST_ERRORS and fit.data["arms"] == expected.data["arms"]
    return agrees


def against_netmeta(layouts, rscript):
    """With τ fixed and a vague prior, the posterior is netmeta's normal sampling distribution."""
    renamed = {"id": "studlab", "lnOR": "TE", "selnOR": "seTE"}
    heading("File", "Quantity", "Figures", "Largest difference", "Allowed")
    agrees = True
    for name in (LINDE, "dogliotti2014-netmeta-pairwise.csv"):
        pairs = pd.read_csv(layouts / name).rename(columns=renamed)
        pairs = pairs[["studlab", "treat1", "treat2", "TE", "seTE"]].dropna()
        with tempfile.TemporaryDirectory() as folder:
            pairs.to_csv(file := Path(folder) / "pairs.csv", index=False)
            script = Path(__file__).with_name("network_netmeta.R")
            subprocess.run([rscript, script, file, folder], check=True)
            theirs = {x.stem: pd.read_csv(x, index_col=0) for x in Path(folder).iterdir()}
        tau = theirs["designs"]["tau.within"].item()
        options = {"prior_tau": f"point({tau})"} if tau else {"model": "common"}
        options |= {"prior_effect": VAGUE["prior_effect"], "estimate_is": "log-or"}
        fit = lk.network(pairs, event_is="good", contributions=True, inconsistency=True, **options)
        found = differences(ours := fit.to_dict(), theirs)
        if "contributions" in theirs:
            gaps = share_differences(ours["contributions"], theirs["contributions"], pairs)
            found["Contributions"] = gaps, 1e-6
        for what, (gaps, allowed) in found.items():
            row(
                f"{name.partition('-')[0]}, τ = {tau:.3g}",
                what,
                np.size(gaps),
                float(np.abs(gaps).max()),
                allowed,
            )
            agrees &= np.abs(gaps).max() < allowed
    return agrees


def differences(ours, theirs):
    """Each with what is allowed: four Monte Carlo errors of 10,000 draws, or else rounding."""
    means, sds = [], []
    for entry in ours["league"]:
        pair, summary = (entry["treatment"], entry["against"]), entry["log_odds_ratio"]
        error = theirs["errors"].loc[pair]
        means.append((summary["mean"] - theirs["estimates"].loc[pair]) / error)
        sds.append(summary["sd"] / error - 1)
    scores = [x["sucra"] - theirs["scores"].x[x["treatment"]] for x in ours["ranks"]]
    overall, designs = ours["inconsistency"]["global"], theirs["designs"].iloc[0]
    return {
        "Mean, in standard errors": (means, 0.04),
        "sd, as a share of the standard error": (sds, 0.03),
        "SUCRA against the P-score": (scores, 0.01),
        "Q between designs, and its p": (
            [overall["q"] - designs.Q, overall["p"] - designs.pval],
            1e-6,
        ),
    }


def share_differences(ours, theirs, pairs):
    """netmeta's are by comparison, which is a sum of studies wherever all of them have two arms."""
    edges = pairs[["treat1", "treat2"]].apply(frozenset, axis=1)
    is_alone = pairs.groupby("studlab").TE.transform("size") == 1
    members = {
        edge: [ours["studies"].index(x) for x in own.studlab]
        for edge, own in pairs.groupby(edges, sort=False)
        if is_alone[own.index].all()
    }
    table = {
        tuple(frozenset(name.split("|")) for name in names): share
        for names, share in theirs.stack().items()
    }
    gaps = []
    for entry in ours["estimates"]:
        pair, own = frozenset((entry["treatment"], entry["against"])), np.array(entry["studies"])
        gaps.append(entry["direct"] - table.get((pair, pair), 0))
        gaps += [own[studies].sum() - table[pair, edge] for edge, studies in members.items()]
    return gaps


if __name__ == "__main__":
    folder, file, layouts = map(Path, sys.argv[1:4])
    results = [
        against_jags(folder, json.loads(file.read_text())["data"]),
        against_papers(folder),
        against_published_splits(folder),
        under_consistency(),
        against_long_forms(folder, layouts),
        *(against_netmeta(layouts, rscript) for rscript in sys.argv[4:]),
    ]
    print("\nAll agree." if all(results) else f"\nNot all agree: {results}")
    sys.exit(not all(results))
