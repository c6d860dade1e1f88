"""Calibration cases for the engine: small models that between them use every sampler.

Each gives its text, data, true values and the log likelihood at the truth, all from NumPy and
SciPy. The deviance is checked too, since a sampler that ignored the data would otherwise pass.
"""

from functools import partial

import numpy as np
from scipy import special, stats

import likelier as lk
from likelier.core.marginals import PointsMarginal

ADAPT, BURN_IN, DRAWS = 400, 100, 400


def sample(model, method, thin, rng):
    text, data, truth, log_likelihood = model(rng)
    seed = int(rng.integers(2**31))
    chain = lk.Model(text, data, chains=1, adapt=ADAPT, seed=seed, method=method, progress=False)
    chain.update(BURN_IN)
    if log_likelihood is not None:
        truth["deviance"] = -2 * np.sum(log_likelihood)
    draws = chain.draw(list(truth), DRAWS * thin, thin)
    columns = dict(zip(draws.names, draws.values[0].T, strict=True))
    # Rounding lets a discrete deviance tie with its true value.
    posterior = {name: PointsMarginal(columns[name].round(9)) for name in truth}
    rounded = {name: np.round(value, 9) for name, value in truth.items()}
    return rounded, posterior, {sampler[0] for sampler in chain.samplers}


def linear(rng):
    text = """model {
      for (i in 1:24) { y[i] ~ dnorm(a + b * x[i] + u[g[i]], tau) }
      for (j in 1:6) { u[j] ~ dnorm(0, kappa) }
      a ~ dnorm(1, 0.25); b ~ dnorm(0, 1); tau ~ dgamma(3, 2); kappa ~ dgamma(3, 3)
    }"""
    a, b, tau, kappa = rng.normal(1, 2), rng.normal(), rng.gamma(3, 1 / 2), rng.gamma(3, 1 / 3)
    x, g, u = rng.normal(1, 1, 24), np.arange(24) % 6, rng.normal(0, kappa**-0.5, 6)
    y = rng.normal(mean := a + b * x + u[g], tau**-0.5)
    truth = {"a": a, "b": b, "tau": tau, "kappa": kappa, "u[1]": u[0]}
    return text, {"y": y, "x": x, "g": g + 1}, truth, stats.norm.logpdf(y, mean, tau**-0.5)


def latent_classes(rng):
    text = """model {
      for (i in 1:20) { class[i] ~ dcat(share[]); y[i] ~ dbin(p[class[i]], 12) }
      share[1:3] ~ ddirch(weight[])
      p[1] ~ dbeta(2, 18); p[2] ~ dbeta(10, 10); p[3] ~ dbeta(18, 2)
    }"""
    share, p = rng.dirichlet([2, 1, 3]), rng.beta([2, 10, 18], [18, 10, 2])
    classes = rng.choice(3, 20, p=share)
    y = rng.binomial(12, p[classes])
    truth = {"share[1]": share[0], "p[1]": p[0], "p[2]": p[1], "class[1]": classes[0] + 1}
    return text, {"y": y, "weight": [2, 1, 3]}, truth, stats.binom.logpmf(y, 12, p[classes])


def bivariate(rng):
    text = """model {
      for (i in 1:8) { y[i, 1:2] ~ dmnorm(mu[], omega[,]) }
      mu[1:2] ~ dmnorm(zero[], r[,]); omega[1:2, 1:2] ~ dwish(r[,], 4)
    }"""
    r = np.array([[2, 0.6], [0.6, 1]])
    mu, *factors = rng.multivariate_normal([0, 0], np.linalg.inv(r), 5)
    omega = np.transpose(factors) @ factors
    y = rng.multivariate_normal(mu, covariance := np.linalg.inv(omega), 8)
    truth = {"mu[1]": mu[0], "omega[1,1]": omega[0, 0], "omega[1,2]": omega[0, 1]}
    data = {"y": y, "r": r, "zero": [0, 0]}
    return text, data, truth, stats.multivariate_normal.logpdf(y, mu, covariance)


def herds(rng):
    text = """model {
      for (j in 1:8) {
        u[j] ~ dnorm(mu, pow(sigma, -2))
        logit(p[j]) <- u[j] + b * x[j]
        y[j] ~ dbin(p[j], n[j])
      }
      mu ~ dnorm(-1, 1); b ~ dt(0, 4, 4); sigma ~ dnorm(0, 1) T(0,)
    }"""
    mu, b, sigma = rng.normal(-1, 1), rng.standard_t(4) / 2, abs(rng.normal())
    u, x, n = rng.normal(mu, sigma, 8), np.linspace(-1, 1, 8), rng.integers(5, 40, 8)
    y = rng.binomial(n, p := special.expit(u + b * x))
    truth = {"mu": mu, "b": b, "sigma": sigma, "u[1]": u[0]}
    return text, {"y": y, "x": x, "n": n}, truth, stats.binom.logpmf(y, n, p)


def jumping_effects(rng):
    """A jump keeps NUTS from the effects, and much of the prior lies in the neck of the funnel."""
    text = """model {
      for (i in 1:8) {
        u[i] ~ dnorm(d[g[i]], pow(s, -2))
        y[i] ~ dbin(0.8 * phi(u[i]) + 0.1 * step(u[i]), 60)
      }
      for (k in 1:2) { d[k] ~ dt(0, 4, 10) }
      s ~ dlnorm(-3, 0.3)
    }"""
    s, d, g = rng.lognormal(-3, 0.3**-0.5), rng.standard_t(10, 2) / 2, np.arange(8) % 2
    u = rng.normal(d[g], s)
    y = rng.binomial(60, p := 0.8 * special.ndtr(u) + 0.1 * (u >= 0))
    truth = {"s": s, "d[1]": d[0], "u[1]": u[0]}
    return text, {"y": y, "g": g + 1}, truth, stats.binom.logpmf(y, 60, p)


def unknown_total(rng):
    text = """model {
      rate ~ dgamma(20, 0.5); total ~ dpois(rate); p ~ dunif(0.2, 0.5)
      for (i in 1:3) { y[i] ~ dbin(p, total) }
      another ~ dbin(p, total)
    }"""
    rate, p = rng.gamma(20, 2), rng.uniform(0.2, 0.5)
    another, *y = rng.binomial(total := rng.poisson(rate), p, 4)
    truth = {"rate": rate, "total": total, "p": p, "another": another}
    return text, {"y": np.array(y)}, truth, stats.binom.logpmf(y, total, p)


def survival(rng):
    text = """model {
      for (i in 1:15) { t[i] ~ dweib(shape, rate) T(0.2,) }
      shape ~ dunif(0.5, 3); rate ~ dlnorm(0, 2)
    }"""
    shape, rate = rng.uniform(0.5, 3), rng.lognormal(0, 2**-0.5)
    t = (0.2**shape + rng.exponential(size=15) / rate) ** (1 / shape)
    law = {"c": shape, "scale": rate ** (-1 / shape)}
    log_likelihood = stats.weibull_min.logpdf(t, **law) - stats.weibull_min.logsf(0.2, **law)
    return text, {"t": t}, {"shape": shape, "rate": rate}, log_likelihood


def censored(rng):
    text = """model {
      for (i in 1:12) { t[i] ~ dexp(rate); late[i] ~ dinterval(t[i], 1) }
      rate ~ dgamma(3, 3)
    }"""
    rate = rng.gamma(3, 1 / 3)
    t = rng.exponential(1 / rate, 12)
    data = {"t": np.where(t > 1, np.nan, t), "late": (t > 1) * 1.0}
    return text, data, {"rate": rate, "t[1]": t[0]}, None


def fixed_total(rng):
    text = """model {
      count[1:3] ~ dmulti(share[], 15)
      for (k in 1:3) { y[k] ~ dpois(0.5 + count[k]) }
    }"""
    y = rng.poisson(0.5 + (count := rng.multinomial(15, share := [0.5, 0.4, 0.1])))
    truth = {f"count[{k + 1}]": count[k] for k in range(3)}
    return text, {"y": y, "share": share}, truth, stats.poisson.logpmf(y, 0.5 + count)


def series(rng):
    text = """model {
      x[1] ~ dnorm(0, 1)
      for (t in 2:10) { x[t] ~ dnorm(rho * x[t - 1], tau) }
      for (t in 1:10) { y[t] ~ dpois(exp(1 + x[t])) }
      rho ~ dunif(0, 1); tau ~ dgamma(4, 1)
    }"""
    rho, tau, x = rng.uniform(), rng.gamma(4), [rng.normal()]
    for _ in range(9):
        x.append(rng.normal(rho * x[-1], tau**-0.5))
    y = rng.poisson(rate := np.exp(np.add(1, x)))
    return text, {"y": y}, {"rho": rho, "tau": tau, "x[6]": x[5]}, stats.poisson.logpmf(y, rate)


def beta_risks(rng):
    text = """model {
      for (j in 1:10) { p[j] ~ dbeta(a, b); y[j] ~ dbin(p[j], n[j]) }
      a ~ dgamma(6, 2); b ~ dgamma(4, 0.5)
    }"""
    a, b, n = rng.gamma(6, 1 / 2), rng.gamma(4, 2), rng.integers(3, 40, 10)
    y = rng.binomial(n, p := rng.beta(a, b, 10))
    return text, {"y": y, "n": n}, {"a": a, "b": b, "p[1]": p[0]}, stats.binom.logpmf(y, n, p)


def frailties(rng):
    text = """model {
      for (j in 1:8) { h[j] ~ dgamma(pow(s, -2), pow(s, -2)) }
      for (i in 1:20) { y[i] ~ dpois(h[g[i]] * exp(a + b * x[i])) }
      s ~ dunif(0, 1); a ~ dnorm(1, 4); b ~ dnorm(0, 4)
    }"""
    s, a, b = rng.uniform(), rng.normal(1, 0.5), rng.normal(0, 0.5)
    h, g, x = rng.gamma(s**-2, s**2, 8), np.arange(20) % 8, rng.normal(size=20)
    y = rng.poisson(rate := h[g] * np.exp(a + b * x))
    truth = {"s": s, "a": a, "b": b, "h[1]": h[0]}
    return text, {"y": y, "g": g + 1, "x": x}, truth, stats.poisson.logpmf(y, rate)


def regression(rng):
    """Enough rows for short trajectories to pay."""
    text = """model {
      for (i in 1:500) { y[i] ~ dbern(ilogit(inprod(X[i,], b))) }
      for (k in 1:10) { b[k] ~ dnorm(0, 4) }
    }"""
    b, x = rng.normal(0, 0.5, 10), rng.normal(size=(500, 10)) + rng.normal(size=(500, 1))
    y = rng.binomial(1, p := special.expit(x @ b))
    truth = {f"b[{k + 1}]": b[k] for k in range(3)}
    return text, {"y": y, "X": x}, truth, stats.bernoulli.logpmf(y, p)


def log_binomial(rng):
    """The prior is cut off where a risk would pass 1, and much of it lies near there."""
    text = """model {
      for (i in 1:6) { y[i] ~ dbin(exp(a + b * x[i]), 5) }
      a ~ dnorm(0, 9); b ~ dnorm(0, 9)
    }"""
    x, (a, b) = np.linspace(-1, 1, 6), rng.normal(0, 1 / 3, 2)
    while a + abs(b) > 0:
        a, b = rng.normal(0, 1 / 3, 2)
    y = rng.binomial(5, p := np.exp(a + b * x))
    return text, {"y": y, "x": x}, {"a": a, "b": b}, stats.binom.logpmf(y, 5, p)


def abundances(rng):
    text = """model {
      for (i in 1:8) { N[i] ~ dpois(exp(a)); for (j in 1:3) { y[i, j] ~ dbin(p, N[i]) } }
      a ~ dnorm(1.5, 4); p ~ dbeta(3, 4)
    }"""
    a, p = rng.normal(1.5, 0.5), rng.beta(3, 4)
    y = rng.binomial(n := rng.poisson(np.exp(a), (8, 1)), p, (8, 3))
    return text, {"y": y}, {"a": a, "p": p, "N[1]": n[0, 0]}, stats.binom.logpmf(y, n, p)


def moving_average(rng):
    text = """model {
      e[1] <- 0
      for (t in 2:25) { y[t] ~ dnorm(m + w * e[t - 1], 1 / s^2); e[t] <- y[t] - m - w * e[t - 1] }
      m ~ dnorm(0, 1); w ~ dunif(-0.8, 0.8); s ~ dunif(0.5, 2)
    }"""
    m, w, s = rng.normal(), rng.uniform(-0.8, 0.8), rng.uniform(0.5, 2)
    e = np.r_[0, rng.normal(0, s, 24)]
    y = np.r_[0, m + w * e[:-1] + e[1:]]
    return text, {"y": y}, {"m": m, "w": w, "s": s}, stats.norm.logpdf(e[1:], 0, s)


def factors(rng):
    text = """model {
      for (i in 1:10) {
        for (k in 1:2) { f[i, k] ~ dnorm(0, 1) }
        for (j in 1:3) { y[i, j] ~ dnorm(inprod(L[j, ], f[i, ]), 2) }
      }
      for (j in 1:3) { for (k in 1:2) { L[j, k] ~ dnorm(0.5, k) } }
    }"""
    f, loadings = rng.normal(size=(10, 2)), rng.normal(0.5, [1, 2**-0.5], (3, 2))
    y = rng.normal(mean := f @ loadings.T, 2**-0.5)
    truth = {"L[1,1]": loadings[0, 0], "L[3,2]": loadings[2, 1], "f[1,1]": f[0, 0]}
    return text, {"y": y}, truth, stats.norm.logpdf(y, mean, 2**-0.5)


def anchored_factor(rng):
    text = """model {
      for (i in 1:10) {
        f[i] ~ dnorm(m, 1)
        for (j in 1:3) { y[i, j] ~ dnorm(L[j] * f[i], 2) }
      }
      L[1] <- 1; L[2] ~ dnorm(0.5, 1); L[3] ~ dnorm(0.5, 1); m ~ dnorm(0.3, 4)
    }"""
    m, loadings = rng.normal(0.3, 0.5), np.r_[1, rng.normal(0.5, 1, 2)]
    f = rng.normal(m, 1, 10)
    y = rng.normal(mean := np.outer(f, loadings), 2**-0.5)
    truth = {"L[2]": loadings[1], "m": m, "f[1]": f[0]}
    return text, {"y": y}, truth, stats.norm.logpdf(y, mean, 2**-0.5)


def imperfect_tests(rng):
    text = """model {
      for (i in 1:25) {
        class[i] ~ dcat(share[])
        for (j in 1:3) { y[i, j] ~ dbern(p[class[i], j]) }
      }
      share[1:2] ~ ddirch(c(3, 2))
      for (j in 1:3) { p[1, j] ~ dbeta(2, 8); p[2, j] ~ dbeta(8, 2) }
    }"""
    share, p = rng.dirichlet([3, 2]), rng.beta([[2], [8]], [[8], [2]], (2, 3))
    classes = rng.choice(2, 25, p=share)
    y = rng.binomial(1, p[classes])
    truth = {"share[1]": share[0], "p[1,1]": p[0, 0], "p[2,3]": p[1, 2], "class[1]": classes[0] + 1}
    return text, {"y": y}, truth, stats.bernoulli.logpmf(y, p[classes])


def expansion(rng):
    text = """model {
      for (i in 1:24) { y[i] ~ dnorm(xi * u[g[i]], 4) }
      for (j in 1:6) { u[j] ~ dnorm(0, kappa) }
      xi ~ dnorm(0.3, 1); kappa ~ dgamma(2, 2)
    }"""
    xi, kappa, g = rng.normal(0.3), rng.gamma(2, 1 / 2), np.arange(24) % 6
    y = rng.normal(mean := xi * (u := rng.normal(0, kappa**-0.5, 6))[g], 0.5)
    truth = {"xi": xi, "kappa": kappa, "u[1]": u[0]}
    return text, {"y": y, "g": g + 1}, truth, stats.norm.logpdf(y, mean, 0.5)


def discrete_network(rng):
    text = """model {
      a ~ dbern(0.4); b ~ dbin(0.2 + 0.5 * a, 3); c ~ dbin(0.1 + 0.2 * b, 2)
      y ~ dpois(1 + a + b * c)
    }"""
    b = rng.binomial(3, 0.2 + 0.5 * (a := rng.binomial(1, 0.4)))
    y = rng.poisson(rate := 1 + a + b * (c := rng.binomial(2, 0.1 + 0.2 * b)))
    return text, {"y": y}, {"a": a, "b": b, "c": c}, stats.poisson.logpmf(y, rate)


def constrained_classes(rng):
    """The constraint is data too: on which side of 2.5 the count fell."""
    text = """model {
      for (i in 1:8) { z[i] ~ dbern(p); y[i] ~ dnorm(z[i], 1) }
      p ~ dbeta(2, 4); count <- sum(z); side ~ dinterval(count, 2.5)
    }"""
    y = rng.normal(z := rng.binomial(1, p := rng.beta(2, 4), 8))
    data = {"y": y, "side": float(z.sum() > 2.5)}
    return text, data, {"p": p, "z[1]": z[0], "count": z.sum()}, stats.norm.logpdf(y, z)


CASES = {
    f"engine-{model.__name__.replace('_', '-')}-{method}": partial(sample, model, method, thin)
    for model, method, thin in (
        (linear, "gibbs", 10),
        (linear, "auto", 2),
        (latent_classes, "gibbs", 10),
        (latent_classes, "nuts", 1),
        (bivariate, "gibbs", 3),
        (bivariate, "nuts", 2),
        (herds, "gibbs", 20),
        (herds, "nuts", 2),
        (jumping_effects, "auto", 4),
        (unknown_total, "gibbs", 40),
        (fixed_total, "gibbs", 3),
        (series, "nuts", 2),
        (survival, "auto", 3),
        (censored, "auto", 2),
        (beta_risks, "nuts", 2),
        (frailties, "nuts", 2),
        (regression, "auto", 1),
        (log_binomial, "nuts", 4),
        (abundances, "nuts", 2),
        (moving_average, "gibbs", 3),
        (moving_average, "nuts", 2),
        (factors, "gibbs", 20),
        (anchored_factor, "gibbs", 10),
        (anchored_factor, "auto", 4),
        (imperfect_tests, "gibbs", 6),
        (expansion, "gibbs", 10),
        (discrete_network, "gibbs", 3),
        (constrained_classes, "gibbs", 4),
    )
}
