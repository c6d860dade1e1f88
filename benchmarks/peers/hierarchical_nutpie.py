"""The models of hierarchical.py in PyMC, sampled by nutpie. Compiling is not timed."""

import sys
import time
from pathlib import Path

import numpy as np
import nutpie
import pymc as pm

name, folder = sys.argv[1], Path(sys.argv[2])
coefficients, kinds, chains, warm_up, draws = map(int, sys.argv[3:])
data = np.load(folder / "data.npz")
x, y, g = data["x"], data["y"], data["g"] - 1


def build(form: str) -> pm.Model:
    with pm.Model() as model:
        b, s = pm.Normal("b", 0, 5, shape=coefficients), pm.HalfNormal("s", 1, shape=kinds)
        shape = (kinds, g.max() + 1)
        if form == "centred":
            u = pm.Normal("u", 0, s[:, None], shape=shape)
        else:
            u = pm.Deterministic("u", s[:, None] * pm.Normal("z", shape=shape))
        if name == "trials":
            pm.Binomial("y", data["n"], logit_p=b[g] + x * (b[22] + u[0][g]), observed=y)
        elif name == "estimates":
            pm.Normal("y", b[0] + u[0][g], x, observed=y)
        elif name == "wards":
            pm.Bernoulli("y", logit_p=b[0] + b[1] * x + u[0][g], observed=y)
        elif name == "counts":
            pm.Poisson("y", pm.math.exp(b[0] + u[0][g] + x * (b[1] + u[1][g])), observed=y)
        else:
            pm.Normal("y", b[0] + u[0][g] + x * (b[1] + u[1][g]), tau=pm.math.exp(b[2]), observed=y)
    return model


for form in ("centred", "non-centred"):
    compiled = nutpie.compile_pymc_model(build(form))
    options = {"chains": chains, "cores": 1, "seed": 1, "progress_bar": False}
    nutpie.sample(compiled, tune=5, draws=5, **options)  # whatever compiles or imports on first use
    start = time.perf_counter()
    trace = nutpie.sample(compiled, tune=warm_up, draws=draws, **options)
    seconds = time.perf_counter() - start
    columns = [trace.posterior[each].to_numpy().reshape(chains, draws, -1) for each in "bsu"]
    np.savez(folder / f"{form}.npz", draws=np.concatenate(columns, axis=2), seconds=seconds)
