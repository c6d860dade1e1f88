"""Distributions over categories: dcat, dmulti, ddirch and dsample."""

import numpy as np

from likelier.engine.kernels import random
from likelier.engine.kernels.abi import ROWS, Kernel, Pointer, shift
from likelier.engine.kernels.arrays.rows import Writer, distribution
from likelier.engine.kernels.compilable import helper, inline
from likelier.engine.kernels.gammas import digamma, lgamma
from likelier.engine.kernels.operands import (
    CHUNK,
    LANES,
    add_to,
    at,
    column,
    least,
    load,
    marked,
    scalar,
    slots,
    varies,
    whole_lanes,
    width,
)
from likelier.engine.kernels.scalars.family import is_count
from likelier.engine.kernels.special import (
    INF,
    NAN,
    TINY,
    as_integer,
    choose,
    clip,
    log,
    log_add,
    times,
)

P = Pointer


@inline
def total_weight(op: P, k: int, row: int, v: P) -> float:
    """The sum of an operand's weights; NaN if one is negative, or all are 0."""
    places, total = slots(op, k, row), 0.0
    for j in range(width(op, k)):
        total += choose(v[places[j]] < 0.0, NAN, v[places[j]])
    return choose((total > 0.0) & (total < INF), total, NAN)


@inline
def _category_probability(
    x: float, places: P, count: int, total: float, v: P, g: P, scale: float
) -> float:
    """The probability of category x. Adds `scale` times the gradient of its log to g."""
    if not (1.0 <= x <= count and x == np.floor(x)):
        return 0.0 * total
    chosen = as_integer(x) - 1
    weight = v[places[chosen]]
    if scale != 0.0:
        own, share = scale / weight, scale / total
        for j in range(count):
            g[places[j]] += choose(j == chosen, own, 0.0) - share
    return weight / total


def _categorical(op: P, k: int, row: int, v: P, g: P, work: P, scale: float, needs: int) -> float:
    x, places, total = scalar(op, k, row, v), slots(op, k + 1, row), total_weight(op, k + 1, row, v)
    scale = scale if varies(op, k + 1) else 0.0
    return np.log(_category_probability(x, places, width(op, k + 1), total, v, g, scale))


def _categorical_rows(gradient: bool) -> Kernel:
    """As `_categorical` on every row, but with the logs taken several at a time."""

    def kernel(op: P, v: P, g: P, work: P, rng: P) -> float:
        out, weights, x = column(op, 0), column(op, 1), column(op, 2)
        places, stride, wanted = column(op, 3)
        rows, count, total, result = op[ROWS], width(op, 3), NAN, 0.0
        if rows < LANES and not gradient:  # a vector's log would take longer to arrive
            for row in range(rows):
                own, total = shift(places, row * stride), total_weight(op, 3, row, v)
                chance = _category_probability(v[at(x, row)], own, count, total, v, g, 0.0)
                v[at(out, row)] = times(v[at(weights, row)], np.log(chance))
                result += v[at(out, row)]
            return result
        for start in range(0, rows, CHUNK):
            size = least(CHUNK, rows - start)
            for i in range(LANES):
                work[size + i] = 1.0
            for row in range(start, start + size):
                if stride or row == 0:
                    total = total_weight(op, 3, row, v)
                scale = v[at(weights, row)] if gradient and wanted else 0.0
                own = shift(places, row * stride)
                work[row - start] = _category_probability(
                    v[at(x, row)], own, count, total, v, g, scale
                )
            for i in range(whole_lanes(size)):
                work[i] = log(work[i])
            for row in range(start, start + size):
                value = times(v[at(weights, row)], work[row - start])
                result += value
                if not gradient:
                    v[at(out, row)] = value
        return result

    return kernel


def _categorical_draw(op: P, row: int, v: P, work: P, rng: P) -> bool:
    places, total = slots(op, 1, row), total_weight(op, 1, row, v)
    rest, chosen = random.uniform(rng) * total, 0
    for j in range(width(op, 1)):
        if v[places[j]] > 0.0 and rest > 0.0:
            rest, chosen = rest - v[places[j]], j
    v[slots(op, 0, row)[0]] = chosen + 1
    return total == total


def _categorical_mode(op: P, row: int, v: P, work: P, rng: P) -> bool:
    places, best = slots(op, 1, row), 0
    for j in range(width(op, 1)):
        if v[places[j]] > v[places[best]]:
            best = j
    v[slots(op, 0, row)[0]] = best + 1
    return total_weight(op, 1, row, v) > 0.0


@inline
def _divergence(op: P, k: int, other: int, row: int, v: P) -> float:
    ours, theirs = slots(op, k, row), slots(op, other, row)
    total, other_total, result = total_weight(op, k, row, v), total_weight(op, other, row, v), 0.0
    for j in range(width(op, k)):
        p = v[ours[j]] / total
        result += times(p, np.log(p * other_total / v[theirs[j]]))
    return result


def _categorical_divergence(op: P, row: int, v: P, work: P, rng: P) -> bool:
    v[slots(op, 0, row)[0]] = _divergence(op, 1, 2, row, v)
    return True


def _multinomial(op: P, k: int, row: int, v: P, g: P, work: P, scale: float, needs: int) -> float:
    counts, weights = slots(op, k, row), slots(op, k + 1, row)
    n, total = scalar(op, k + 2, row, v), total_weight(op, k + 1, row, v)
    if total != total or not is_count(n):
        return NAN
    with_coefficient = marked(needs, 0) or marked(needs, 2)
    value, seen = (lgamma(n + 1.0) if with_coefficient else 0.0), 0.0
    for j in range(width(op, k)):
        x, w = v[counts[j]], v[weights[j]]
        seen += choose(is_count(x), x, NAN)
        if x > 0.0:
            value += x * np.log(w / total) - (lgamma(x + 1.0) if with_coefficient else 0.0)
        if scale != 0.0:
            add_to(op, k + 1, row, j, g, scale * (times(x, 1.0 / w) - n / total))
    return value if seen == n else -INF


def _multinomial_value(drawn: bool) -> Writer:
    """Each count is binomial, out of the trials that the earlier ones left."""

    def write(op: P, row: int, v: P, work: P, rng: P) -> bool:
        out, weights, n = slots(op, 0, row), slots(op, 1, row), scalar(op, 2, row, v)
        if not (is_count(n) and total_weight(op, 1, row, v) > 0.0):
            return False
        later = 0.0
        for j in range(width(op, 0) - 1, -1, -1):
            later += v[weights[j]]
            work[j] = times(v[weights[j]], 1.0 / later)
            if later == v[weights[j]] and later > 0.0:
                work[j] = 1.0
        for j in range(width(op, 0)):
            v[out[j]] = random.binomial(rng, work[j], n) if drawn else np.rint(n * work[j])
            n -= v[out[j]]
        return True

    return write


def _multinomial_divergence(op: P, row: int, v: P, work: P, rng: P) -> bool:
    n, each = scalar(op, 2, row, v), _divergence(op, 1, 3, row, v)
    v[slots(op, 0, row)[0]] = times(n, each) if n == scalar(op, 4, row, v) else INF
    return True


def _dirichlet(op: P, k: int, row: int, v: P, g: P, work: P, scale: float, needs: int) -> float:
    shares, shapes, total = (
        slots(op, k, row),
        slots(op, k + 1, row),
        total_weight(op, k + 1, row, v),
    )
    if total != total:
        return NAN
    with_constant = marked(needs, 1)
    value, whole = (lgamma(total) if with_constant else 0.0), 0.0
    for j in range(width(op, k)):
        x, a = v[shares[j]], v[shapes[j]]
        whole += choose((x < 0.0) | ((a == 0.0) & (x > 0.0)), NAN, x)
        if a > 0.0:
            value += times(a - 1.0, np.log(x)) - (lgamma(a) if with_constant else 0.0)
            if scale != 0.0:
                add_to(op, k, row, j, g, scale * times(a - 1.0, 1.0 / x))
                if varies(op, k + 1):
                    g[shapes[j]] += scale * (np.log(x) + digamma(total) - digamma(a))
    return value if abs(whole - 1.0) < 1e-5 else -INF


def _dirichlet_value(drawn: bool) -> Writer:
    def write(op: P, row: int, v: P, work: P, rng: P) -> bool:
        out, shapes, largest, total = slots(op, 0, row), slots(op, 1, row), -INF, 0.0
        # Gamma variates of a small shape can underflow, so then all are drawn as logs.
        by_logs = not drawn
        for j in range(width(op, 0)):
            by_logs |= not 1.0 <= v[shapes[j]] < 1e100
        for j in range(width(op, 0)):
            a = v[shapes[j]]
            if by_logs:
                work[j] = random.log_gamma(rng, a) if drawn and a > 0.0 else np.log(a)
            else:
                work[j] = random.gamma(rng, a)
            largest = clip(largest, work[j], INF)
        for j in range(width(op, 0)):
            if by_logs:
                work[j] = np.exp(work[j] - largest)
            total += work[j]
        for j in range(width(op, 0)):
            v[out[j]] = clip(work[j] / total, TINY, 1.0) if v[shapes[j]] > 0.0 else 0.0
        return total_weight(op, 1, row, v) > 0.0

    return write


@helper
def _log_symmetric_sum(weights: P, count: int, n: int, sums: P) -> float:
    """The log of the elementary symmetric polynomial: over all subsets of size n, the total of the
    products of their weights."""
    if not 0 <= n <= count:
        return -INF
    for size in range(n + 1):
        sums[size] = -INF if size else 0.0
    for j in range(count):
        log_weight = np.log(weights[j])
        for size in range(n, 0, -1):
            sums[size] = log_add(sums[size], sums[size - 1] + log_weight)
    return sums[n]


@inline
def _load_subsets(op: P, k: int, row: int, v: P, work: P) -> tuple[int, float]:
    """Put operand k's weights in `work`. Return the subsets' size and log total: NaN if invalid."""
    n, count = scalar(op, k + 1, row, v), width(op, k)
    if not (is_count(n) and n <= count and total_weight(op, k, row, v) > 0.0):
        return 0, NAN
    load(op, k, row, v, work)
    size = as_integer(n)
    log_total = _log_symmetric_sum(work, count, size, shift(work, count))
    return size, choose(log_total > -INF, log_total, NAN)


def _sample(op: P, k: int, row: int, v: P, g: P, work: P, scale: float, needs: int) -> float:
    flags, count = slots(op, k, row), width(op, k)
    n, log_total = _load_subsets(op, k + 1, row, v, work)
    value, chosen = -log_total, 0.0
    for j in range(count):
        x, weight = v[flags[j]], work[j]
        chosen += choose((x == 0.0) | (x == 1.0), x, NAN)
        value += times(x, np.log(weight))
        if scale != 0.0 and varies(op, k + 1):
            work[j] = 0.0
            others = _log_symmetric_sum(work, count, n - 1, shift(work, count))
            work[j] = weight
            add_to(
                op, k + 1, row, j, g, scale * (times(x, 1 / weight) - np.exp(others - log_total))
            )
    return value if chosen == n or log_total != log_total else -INF


def _sample_value(drawn: bool) -> Writer:
    """Decide each item in turn, from the last, given how many remain to be chosen."""

    def write(op: P, row: int, v: P, work: P, rng: P) -> bool:
        out, sums = slots(op, 0, row), shift(work, width(op, 0))
        n, log_total = _load_subsets(op, 1, row, v, work)
        for j in range(width(op, 0) - 1, -1, -1):
            without = _log_symmetric_sum(work, j, n, sums)
            log_odds = np.log(work[j]) + _log_symmetric_sum(work, j, n - 1, sums) - without
            u = random.uniform(rng) if drawn else 0.5
            taken = log_odds > np.log(u / (1.0 - u))
            v[out[j]], n = (1.0, n - 1) if taken else (0.0, n)
        return log_total == log_total

    return write


KERNELS = {
    **distribution(
        "dcat",
        _categorical,
        draw=_categorical_draw,
        typical=_categorical_mode,
        divergence=_categorical_divergence,
    ),
    **distribution(
        "dmulti",
        _multinomial,
        draw=_multinomial_value(drawn=True),
        typical=_multinomial_value(drawn=False),
        divergence=_multinomial_divergence,
    ),
    **distribution(
        "ddirch",
        _dirichlet,
        draw=_dirichlet_value(drawn=True),
        typical=_dirichlet_value(drawn=False),
    ),
    **distribution(
        "dsample", _sample, draw=_sample_value(drawn=True), typical=_sample_value(drawn=False)
    ),
}
KERNELS["dcat"] |= {
    "logp": _categorical_rows(gradient=False),
    "score": _categorical_rows(gradient=True),
}
