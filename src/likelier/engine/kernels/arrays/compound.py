"""Normal mixtures, and the scaled Wishart distribution of Huang and Wand (2013)."""

import numpy as np

from likelier.engine.kernels import linalg, random
from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.arrays.categories import total_weight
from likelier.engine.kernels.arrays.gaussian import factorise
from likelier.engine.kernels.arrays.rows import Writer, distribution
from likelier.engine.kernels.gammas import digamma, lgamma
from likelier.engine.kernels.operands import add_to, fill, marked, save, scalar, slots, width
from likelier.engine.kernels.scalars.family import positive
from likelier.engine.kernels.special import INF, LOG_PI, LOG_ROOT_2PI, NAN, clip, log

P = Pointer


def _normal_mixture(
    op: P, k: int, row: int, v: P, g: P, work: P, scale: float, needs: int
) -> float:
    x, count, total = scalar(op, k, row, v), width(op, k + 1), total_weight(op, k + 3, row, v)
    mu, tau, w = slots(op, k + 1, row), slots(op, k + 2, row), slots(op, k + 3, row)
    largest, density = -INF, 0.0
    for j in range(count):
        gap = x - v[mu[j]]
        if not positive(v[tau[j]]) or gap != gap:
            return NAN
        work[j] = 0.5 * (log(v[tau[j]]) - v[tau[j]] * gap * gap)
        if v[w[j]] > 0.0:
            largest = clip(largest, work[j], INF)
    if largest == -INF:
        return total - INF
    for j in range(count):
        work[j] = np.exp(clip(work[j] - largest, -INF, 700.0))
        density += v[w[j]] * work[j]
    if scale != 0.0:
        for j in range(count):
            gap, share = x - v[mu[j]], scale * v[w[j]] * work[j] / density
            add_to(op, k, row, 0, g, -share * v[tau[j]] * gap)
            add_to(op, k + 1, row, j, g, share * v[tau[j]] * gap)
            add_to(op, k + 2, row, j, g, 0.5 * share * (1.0 / v[tau[j]] - gap * gap))
            add_to(op, k + 3, row, j, g, scale * (work[j] / density - 1.0 / total))
    return largest + np.log(density / total) - LOG_ROOT_2PI


def _normal_mixture_value(drawn: bool) -> Writer:
    """The typical value is the mean of the component that holds the middle of the weight."""

    def write(op: P, row: int, v: P, work: P, rng: P) -> bool:
        w, total = slots(op, 3, row), total_weight(op, 3, row, v)
        rest, chosen = total * (random.uniform(rng) if drawn else 0.5), 0
        for j in range(width(op, 3)):
            if v[w[j]] > 0.0 and rest > 0.0:
                rest, chosen = rest - v[w[j]], j
        mu, tau = v[slots(op, 1, row)[chosen]], v[slots(op, 2, row)[chosen]]
        v[slots(op, 0, row)[0]] = mu + (random.normal(rng) / np.sqrt(tau) if drawn else 0.0)
        return total == total and positive(tau)

    return write


# With n rows and k degrees of freedom, it is a Wishart on k + n - 1, whose inverse scale is
# diagonal: 2 k times gamma variates of shape 1/2 and rate 1 / s^2. Those are integrated out.


def _scaled_wishart(
    op: P, k: int, row: int, v: P, g: P, work: P, scale: float, needs: int
) -> float:
    x, s, n = slots(op, k, row), slots(op, k + 1, row), width(op, k + 1)
    freedom, inverse = scalar(op, k + 2, row, v), shift(work, n * n)
    valid = positive(freedom)
    for j in range(n):
        valid &= positive(v[s[j]])
    if not valid:
        return NAN
    log_x = factorise(op, k, row, v, work, inverse, scale != 0.0)
    if log_x != log_x:
        return -INF
    power = 0.5 * (freedom + n)
    value, by_freedom = (0.5 * freedom - 1.0) * log_x, 0.5 * log_x
    for j in range(n):
        size, diagonal = v[s[j]], v[x[j + j * n]]
        rate = freedom * diagonal + 1.0 / (size * size)
        value -= power * np.log(rate) + np.log(size)
        by_freedom -= 0.5 * np.log(rate) + power * diagonal / rate
        if scale != 0.0:
            add_to(op, k, row, j + j * n, g, -scale * power * freedom / rate)
            add_to(op, k + 1, row, j, g, scale * (2.0 * power / (rate * size * size) - 1.0) / size)
    if marked(needs, 2):
        value += n * ((power - 0.5) * np.log(freedom) - 0.25 * (n + 1) * LOG_PI)
        by_freedom += n * (0.5 * np.log(freedom) + (power - 0.5) / freedom)
        for j in range(n):
            value += lgamma(power) - lgamma(0.5 * (freedom + j))
            by_freedom += 0.5 * (digamma(power) - digamma(0.5 * (freedom + j)))
    if scale != 0.0:
        add_to(op, k + 2, row, 0, g, scale * by_freedom)
        for i in range(n * n):
            add_to(op, k, row, i, g, scale * (0.5 * freedom - 1.0) * inverse[i])
    return value


def _scaled_wishart_draw(op: P, row: int, v: P, work: P, rng: P) -> bool:
    s, n, freedom = slots(op, 1, row), width(op, 1), scalar(op, 2, row, v)
    r, scratch, valid = shift(work, n * n), shift(work, 2 * n * n), positive(freedom)
    for i in range(n * n):
        r[i] = 0.0
    for j in range(n):
        r[j + j * n] = 2.0 * freedom * random.gamma(rng, 0.5) * v[s[j]] * v[s[j]]
        valid &= positive(v[s[j]])
    valid = valid and linalg.wishart(rng, r, freedom + n - 1.0, n, work, scratch)
    save(op, 0, row, v, work)
    return valid


def _scaled_wishart_typical(op: P, row: int, v: P, work: P, rng: P) -> bool:
    out, s, n = slots(op, 0, row), slots(op, 1, row), width(op, 1)
    fill(op, 0, row, v, 0.0)
    for j in range(n):
        v[out[j + j * n]] = 1.0 / (v[s[j]] * v[s[j]])
    return True


KERNELS = {
    **distribution(
        "dnormmix",
        _normal_mixture,
        draw=_normal_mixture_value(drawn=True),
        typical=_normal_mixture_value(drawn=False),
    ),
    **distribution(
        "dscaled.wishart",
        _scaled_wishart,
        draw=_scaled_wishart_draw,
        typical=_scaled_wishart_typical,
    ),
}
