"""Simulates data for the models in kinds/, which are of the kinds that are hardest to speed up.

The samplers are tuned on `TUNING` alone. `UNTUNED` shows how far the gains carry, so a model that
has been used to steer a change must move to the first list, and a new one take its place.
"""

import numpy as np
from models.simulate import Simulated
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.special import expit, ndtr


def n_mixture(rng: Generator, sites: int = 80, visits: int = 3) -> Simulated:
    forest, wind = rng.normal(size=sites), rng.normal(size=(sites, visits))
    y = rng.binomial(rng.poisson(np.exp(1.5 + 0.5 * forest))[:, None], expit(-0.3 - 0.6 * wind))
    data = {"sites": sites, "visits": visits, "forest": forest, "wind": wind, "y": y}
    return data, {"N": y.max(axis=1) + 1}, "a b c d total"


def removal(rng: Generator, reaches: int = 30) -> Simulated:
    area = rng.uniform(0.5, 2, reaches)
    fish = rng.poisson(area * rng.lognormal(3, 0.5, reaches))
    y = rng.multinomial(fish, [0.35, 0.35 * 0.65, 0.35 * 0.65**2, 0.65**3])[:, :3]
    return {"reaches": reaches, "area": area, "y": y}, {"N": y.sum(axis=1) + 5}, "mu sigma p total"


def open_population(rng: Generator, sites: int = 20, years: int = 5) -> Simulated:
    sizes = [rng.poisson(5, sites)]
    for _ in range(years - 1):
        sizes.append(rng.binomial(sizes[-1], 0.7) + rng.poisson(1.5, sites))
    y = rng.binomial(np.transpose(sizes)[..., None].repeat(2, axis=2), 0.6)
    most, later = y.max(axis=(1, 2)) + 2, np.r_[np.nan, np.ones(years - 1)]
    inits = {"N": np.where(np.isnan(later), most[:, None], np.nan)}
    inits |= {"S": np.outer(most - 1, later), "G": np.outer(np.ones(sites), later)}
    return {"sites": sites, "years": years, "y": y}, inits, "lambda recruits survival p"


def under_reporting(rng: Generator, districts: int = 60) -> Simulated:
    people, (poverty, clinics) = rng.uniform(5, 60, districts), rng.normal(size=(2, districts))
    cases = rng.poisson(people * np.exp(1 + 0.3 * poverty))
    reported = rng.binomial(cases, expit(0.2 + 0.7 * clinics))
    data = {"districts": districts, "people": people, "poverty": poverty, "clinics": clinics}
    data |= {"reported": reported, "audited": 60, "found": 34}
    return data, {"cases": 2 * reported + 1}, "a b c d missed"


def chain_binomial(rng: Generator, pupils: int = 600, weeks: int = 16) -> Simulated:
    ill, left = [5], pupils
    for _ in range(weeks - 1):
        ill.append(rng.binomial(left, -np.expm1(-(1.6 * ill[-1] + 1) / pupils)))
        left -= ill[-1]
    y = np.r_[np.nan, rng.binomial(ill[1:], 0.6)]
    return {"pupils": pupils, "weeks": weeks, "y": y}, {"I": y + 2}, "R0 p attack"


def branching(rng: Generator, weeks: int = 40) -> Simulated:
    closed, ill = np.arange(weeks) // 10 % 2, [rng.poisson(20)]
    for t in range(1, weeks):
        ill.append(rng.poisson(4 + np.exp(0.1 - 0.4 * closed[t]) * ill[-1]))
    y = rng.binomial(ill, 0.4)
    return {"weeks": weeks, "closed": closed, "y": y}, {"I": 2 * y + 1}, "a b imported p"


def count_walk(rng: Generator, n: int = 150) -> Simulated:
    holiday, x = rng.binomial(1, 0.15, n), 2 + rng.normal(0, 0.08, n).cumsum()
    y = rng.poisson(np.exp(x - 0.3 * holiday))
    return {"n": n, "holiday": holiday, "y": y}, {"x": np.log(y + 1)}, "sigma b last"


def gompertz(rng: Generator, n: int = 60) -> Simulated:
    rain = rng.normal(size=n)
    x = 3.5 + lfilter([1], [1, -0.7], rng.normal(0.1 * rain, 0.2))
    y = np.where(rng.random(n) < 0.1, np.nan, rng.poisson(np.exp(x)))
    return {"n": n, "rain": rain, "y": y}, {"x": np.full(n, 3.5)}, "a b c sigma"


def binomial_panel(rng: Generator, hospitals: int = 12, years: int = 11) -> Simulated:
    x = lfilter([1], [1, -0.8], rng.normal(0, 0.3, (hospitals, years)))
    n = rng.integers(20, 120, x.shape)
    y = rng.binomial(n, expit(-1.2 + 0.08 * (np.arange(years) - 5) + x))
    return {"hospitals": hospitals, "years": years, "n": n, "y": y}, {}, "a b rho sigma"


def smooth_trend(rng: Generator, n: int = 72) -> Simulated:
    x = 3 + rng.normal(0, 0.008, n).cumsum().cumsum()
    mean = np.exp(x + 0.3 * np.sin(np.pi * np.arange(1, n + 1) / 6))
    y = rng.negative_binomial(15, 15 / (15 + mean))
    return {"n": n, "y": y}, {"x": np.full(n, 3)}, "b sigma r x[72]"


def drifting_slope(rng: Generator, n: int = 80) -> Simulated:
    level, slope = rng.normal(0, [[0.06], [0.03]], (2, n)).cumsum(axis=1) + np.c_[[3.5, 0.2]]
    cold = rng.normal(size=n)
    y = rng.poisson(np.exp(level + slope * cold))
    return {"n": n, "cold": cold, "y": y}, {"level": np.log(y + 1)}, "s level[80] slope[80]"


def arma(rng: Generator, n: int = 150) -> Simulated:
    y = 2 + lfilter([1, 0.5], [1, -0.6, 0.3], rng.normal(size=n))
    return {"n": n, "y": y}, {}, "m a w tau"


def holt(rng: Generator, n: int = 80) -> Simulated:
    level = (0.3 + rng.normal(0, 0.1, n).cumsum() + rng.normal(0, 0.5, n)).cumsum()
    return {"n": n, "y": rng.normal(10 + level)}, {}, "alpha beta sigma forecast"


def garch(rng: Generator, n: int = 250) -> Simulated:
    variance, shocks = 1.0, []
    for _ in range(n):
        shocks.append(rng.normal(0, np.sqrt(variance)))
        variance = 0.2 + 0.25 * shocks[-1] ** 2 + 0.6 * variance
    return {"n": n, "y": np.add(0.1, shocks)}, {}, "m omega alpha beta"


def fading_exposure(rng: Generator, n: int = 200) -> Simulated:
    x, weekend = rng.gamma(2, 0.5, n), np.arange(n) % 7 > 4
    y = rng.poisson(np.exp(2 + 0.15 * lfilter([1], [1, -0.6], x) - 0.2 * weekend))
    return {"n": n, "x": x, "weekend": weekend, "y": y}, {}, "a b c keep"


def ingarch(rng: Generator, n: int = 200) -> Simulated:
    mean, y = 10.0, []
    for _ in range(n):
        y.append(rng.poisson(mean))
        mean = 2 + 0.4 * y[-1] + 0.4 * mean
    return {"n": n, "y": y}, {}, "base spread memory"


def seasonal_smoothing(rng: Generator, n: int = 84) -> Simulated:
    level, seasons, y = 50.0, [6.0, -2.0, -7.0, 3.0], []
    for t, error in enumerate(rng.normal(0, 2, n)):
        y.append(level + seasons[t % 4] + error)
        level, seasons[t % 4] = level + 0.35 * error, seasons[t % 4] + 0.2 * error
    return {"n": n, "y": y}, {}, "alpha gamma sigma forecast"


def spare_normals(rng: Generator, n: int = 150) -> Simulated:
    y = np.where(rng.random(n) < 0.4, rng.normal(-2, 0.7, n), rng.normal(1.5, 1, n))
    return {"n": n, "y": y, "weight": np.full(5, 0.5)}, {}, "overall density"


def stick_breaking(rng: Generator, n: int = 150) -> Simulated:
    return {"n": n, "y": rng.poisson(rng.choice([1, 1, 7], n))}, {}, "overall zeros"


def spare_classes(rng: Generator, n: int = 200) -> Simulated:
    risks = rng.uniform([[0.05], [0.6]], [[0.3], [0.9]], (2, 5))
    y = rng.binomial(1, risks[rng.binomial(1, 0.35, n)])
    return {"n": n, "y": y, "weight": np.ones(4)}, {}, "prevalence all.five"


def spare_lines(rng: Generator, n: int = 120) -> Simulated:
    x, second = rng.normal(size=n), rng.random(n) < 0.4
    y = rng.normal(np.where(second, 2 - x, 1.5 * x), 0.6)
    return {"n": n, "x": x, "y": y, "weight": np.ones(3)}, {}, "level slope sigma"


def factors(rng: Generator, n: int = 100) -> Simulated:
    loadings = [[0.9, 0.8, 0.7, 0.2, 0, 0.3], [0, 0.3, 0.1, 0.8, 0.9, 0.7]]
    return {"n": n, "y": rng.normal(rng.normal(size=(n, 2)) @ loadings, 0.6)}, {}, "m tau shared"


def lee_carter(rng: Generator, ages: int = 10, years: int = 20) -> Simulated:
    level, trend = np.linspace(-6, -3, ages), np.r_[0, rng.normal(-0.03, 0.03, years - 1).cumsum()]
    people = rng.integers(20_000, 40_000, (ages, years))
    rates = np.exp(level[:, None] + np.outer(np.linspace(1, 0.5, ages), trend))
    data = {"ages": ages, "years": years, "people": people, "deaths": rng.poisson(people * rates)}
    return data, {"a": level.round(), "sigma": 0.1, "drift": 0}, "a b drift sigma"


def symptom_items(rng: Generator, patients: int = 150, items: int = 8) -> Simulated:
    a, b = rng.normal(0, 1, items), rng.lognormal(0.2, 0.3, items)
    y = rng.binomial(1, expit(a + b * rng.normal(size=(patients, 1))))
    return {"patients": patients, "items": items, "y": y}, {}, "a b"


def crossed_raters(rng: Generator, n: int = 400, patients: int = 60, raters: int = 12) -> Simulated:
    patient, rater, x = np.arange(n) % patients, rng.integers(raters, size=n), rng.normal(size=n)
    effects = rng.normal(0, 1.5, patients)[patient] + rng.normal(0, 0.4, raters)[rater]
    data = {"n": n, "patients": patients, "raters": raters, "patient": patient + 1}
    return data | {"rater": rater + 1, "x": x, "y": rng.normal(5 + x + effects)}, {}, "m b s"


def crossed_readers(rng: Generator, scans: int = 40, readers: int = 10) -> Simulated:
    senior = np.arange(readers) % 2
    logits = rng.normal(0.8, 1.2, (scans, 1)) + rng.normal(0.5 * senior, 0.5)
    data = {"scans": scans, "readers": readers, "senior": senior}
    return data | {"y": rng.binomial(1, expit(logits))}, {}, "m b s"


def expansion(rng: Generator, n: int = 200, clinics: int = 20) -> Simulated:
    clinic, x = np.arange(n) % clinics, rng.normal(size=n)
    y = rng.normal(2 + 0.5 * x + rng.normal(0, 0.4, clinics)[clinic])
    data = {"n": n, "clinics": clinics, "clinic": clinic + 1, "x": x, "y": y}
    return data, {}, "m b tau spread first"


def ordered_probit_network(rng: Generator, trials: int = 14, drugs: int = 5) -> Simulated:
    drug = np.array([np.sort(rng.permutation(drugs)[:2]) for _ in range(trials)])
    x = rng.normal(0.3, 0.3, (trials, 1)) + rng.normal(-0.3 * drug, 0.1)
    below = ndtr(x[..., None] + [-np.inf, 0, 0.6, 1.3, np.inf])
    r = rng.multinomial(rng.integers(60, 250, drug.shape), np.diff(below))
    at_risk = r[..., ::-1].cumsum(axis=2)[..., ::-1]
    data = {"S": trials, "K": drugs, "drug": drug + 1, "r": r[..., :3], "n": at_risk[..., :3]}
    return data, {"gap": [np.nan, 0.5, 0.5]}, "d cut sigma"


def ordered_logit_network(rng: Generator, trials: int = 16, drugs: int = 5) -> Simulated:
    arms = rng.choice([2, 2, 3], trials)
    drug = np.array([rng.permutation(drugs)[:3] for _ in arms])
    x = rng.normal(-0.5, 0.5, (trials, 1)) + rng.normal(-0.25 * drug, 0.15)
    n = rng.integers(50, 200, drug.shape)
    r = rng.multinomial(n, np.diff(expit(x[..., None] + [-np.inf, 0, 1, 2.2, np.inf])))
    data = {"S": trials, "K": drugs, "arms": arms, "drug": drug + 1, "n": n, "r": r}
    return data, {}, "d cut sigma"


def baseline_network(rng: Generator, trials: int = 24, drugs: int = 4) -> Simulated:
    drug, base = np.arange(trials) % drugs, rng.normal(-1.5, 0.6, trials)
    effect = rng.normal(0.5 + 0.3 * drug, 0.2) - 0.5 * (base + 1.5)
    n = rng.integers(40, 250, (trials, 2))
    r = rng.binomial(n, expit(np.column_stack([base, base + effect])))
    return {"S": trials, "K": drugs, "drug": drug + 1, "n": n, "r": r}, {}, "d slope sigma"


def baseline_rates(rng: Generator, trials: int = 27, drugs: int = 3) -> Simulated:
    drug, base = np.arange(trials) % drugs, rng.normal(-2.5, 0.6, trials)
    effect = rng.normal(-0.2 - 0.15 * drug, 0.15) - 0.3 * (base + 2.5)
    years = rng.uniform(100, 800, (trials, 2))
    r = rng.poisson(years * np.exp(np.column_stack([base, base + effect])))
    data = {"S": trials, "K": drugs, "drug": drug + 1, "years": years, "r": r}
    return data, {}, "d usual m spread sigma"


def decision_tree(rng: Generator) -> Simulated:
    data = {"r": rng.binomial(80, [0.3, 0.2]), "n": [80, 80], "list.price": [200, 1100]}
    return data, {}, "p net worthwhile"


def markov_cohort(rng: Generator) -> Simulated:
    moves = rng.multinomial(followed := [200, 80], [[0.85, 0.12, 0.03], [0.2, 0.6, 0.2]])
    return {"moves": moves, "followed": followed, "weight": np.ones(3)}, {}, "qaly cost"


def assurance(rng: Generator) -> Simulated:
    return {"estimate": rng.normal(-0.5, 0.3)}, {}, "effect z success"


TUNING = (
    *(n_mixture, open_population, chain_binomial, count_walk, binomial_panel, arma, garch),
    *(spare_normals, spare_classes, factors, crossed_raters, expansion),
    *(ordered_probit_network, baseline_network, decision_tree),
    *(smooth_trend, holt, fading_exposure, lee_carter),
)
UNTUNED = (
    *(removal, under_reporting, branching, gompertz, drifting_slope, ingarch, seasonal_smoothing),
    *(stick_breaking, spare_lines, symptom_items, crossed_readers),
    *(ordered_logit_network, baseline_rates, markov_cohort, assurance),
)
