"""The same arguments and output as logistic.R, for nutpie. Compiling the model is not timed."""

import sys
import time

import numpy as np
import nutpie
import pandas as pd
import pymc as pm

sampler, source, warmup, draws, out = sys.argv[1:]
data = pd.read_csv(source)
x = data.filter(regex="^x").to_numpy()

with pm.Model() as model:
    logits = pm.Normal("intercept", 0, 10) + x @ pm.Normal("slopes", 0, 2.5, shape=x.shape[1])
    reported = ["intercept", "slopes"]
    if "group" in data:
        sd, groups = pm.Exponential("sd", 1), int(data.group.max())
        if sampler == "nutpie, centred":
            effects = pm.Normal("u", 0, sd, shape=groups)
        else:
            effects = pm.Deterministic("u", sd * pm.Normal("z", shape=groups))
        logits += effects[data.group.to_numpy() - 1]
        reported += ["sd", "u"]
    if "slope" in data:
        slope_sd, rho = pm.Exponential("slope_sd", 1), pm.Uniform("rho", -1, 1)
        expected, rest = rho * slope_sd * effects / sd, slope_sd * pm.math.sqrt(1 - rho**2)
        if sampler == "nutpie, centred":
            slopes = pm.Normal("v", expected, rest)
        else:
            slopes = pm.Deterministic("v", expected + rest * pm.Normal("w", shape=groups))
        logits += data.slope.to_numpy() * slopes[data.group.to_numpy() - 1]
        reported += ["slope_sd", "rho", "v"]
    if (data.n == 1).all():
        pm.Bernoulli("y", logit_p=logits, observed=data.y)
    else:
        pm.Binomial("y", data.n, logit_p=logits, observed=data.y)

compiled = nutpie.compile_pymc_model(model)
options = {"chains": 1, "cores": 1, "seed": 1, "progress_bar": False}
nutpie.sample(compiled, tune=5, draws=5, **options)  # whatever compiles or imports on first use
start = time.perf_counter()
trace = nutpie.sample(compiled, tune=int(warmup), draws=int(draws), **options)
seconds = time.perf_counter() - start
columns = [trace.posterior[name].to_numpy().reshape(int(draws), -1) for name in reported]
np.hstack(columns).T.astype(float).tofile(out)
print(seconds)
