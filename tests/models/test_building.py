"""The builder's steps are run on chosen latent values, and compared with plain Python."""

import itertools
import math
import random

import numpy as np
import pytest

from likelier.engine.graph.build import build_graph
from likelier.engine.graph.faults import FaultError
from likelier.engine.graph.ir import HOLE
from likelier.engine.graph.names import label, resolve, split_names
from likelier.engine.graph.operations import fold_step
from likelier.engine.graph.ordering import levels


def build(body, **data):
    graph = build_graph(body if "model" in body else f"model {{ {body} }}", data)
    check_invariants(graph)
    return graph


def check_invariants(graph):
    known = graph.fixed.copy()
    for step in graph.densities:
        assert len(set(graph.fixed[step.out].ravel())) == 1
        known[step.out] = True
    for step in graph.functions:
        assert all(known[slots].all() for slots in step.args)
        assert not np.all([graph.fixed[slots].all(axis=1) for slots in step.args], axis=0).any()
        assert not known[step.out].any()
        known[step.out] = True
    assert known.all()
    for step in (*graph.functions, *graph.densities):
        for slots in () if graph.fixed[step.out].any() else step.inputs:
            assert (graph.depth[slots].max(axis=1) < graph.depth[step.out].min(axis=1)).all()


def computed(graph, **latent):
    values = graph.values.copy()
    for name, value in latent.items():
        values[graph.variables[name]] = value
    for step in graph.functions:
        assert fold_step(values, step) is None
    return {n: np.where(s == HOLE, np.nan, values[s]) for n, s in graph.variables.items()}


M = np.arange(1.0, 7).reshape(2, 3)
V = np.array([5.0, 3, 4])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1:3 - 1", [0, 1, 2]),
        ("M[2, ] * u", 2 * M[1]),
        ("M[, 2:3] + u", M[:, 1:] + 2),
        ("t(M * u)", 2 * M.T),
        ("M %*% (v * u)", 2 * M @ V),
        ("(v * u) %*% t(M)", 2 * V @ M.T),
        ("t(M) %*% M", M.T @ M),
        ("v[c(3, 1, 1)]", [4, 5, 5]),
        ("v[4/2]", [3]),
        ("c(M, u)", [1, 4, 2, 5, 3, 6, 2]),
        ("rep(c(u, 1), c(2, 1))", [2, 2, 1]),
        ("rep(c(u, 1), 2)", [2, 1, 2, 1]),
        ("dim(M[1, ])", [1, 3]),
        ("length(M)", [6]),
        ("max(v, u, M[1, 1])", [5]),
        ("sort(v * u)", [6, 8, 10]),
        ("0 * log(0)", [0]),
        ("ifelse(c(1, 0), u, c(7, 8))", [2, 8]),
        (" + ".join(["u"] * 2000), [4000]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_array_expressions(text, expected):
    graph = build(f"a <- {text}; u ~ dnorm(0, 1)", M=M, v=V)
    np.testing.assert_allclose(computed(graph, u=2)["a"], expected)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("for (i in 1:(n / 2)) a[i] <- i; for (j in 1:2) { }", [1, 2]),
        ("a[c(3, 1, 2)] <- v", [3, 4, 5]),
        ("log(a[1:3]) <- log(v)", V),
        ("a <- length(v * 2); y ~ dbin(0.5, n / 2)", [3]),
    ],
)
def test_plain_meanings_that_jags_refuses_are_accepted(body, expected):
    np.testing.assert_allclose(computed(build(body, v=V, n=4))["a"], expected)


def random_expression(rng, depth):
    """Text for the model and for Python, where x, b and n take subscripts as calls."""
    leaves = ["i", "j", "k", "2", "u", "x[i, j]", "b[j]", "b[n[i]]", "x[z[i], k]", "b[z[j] + 1]"]
    leaves += ["sum(b[1:n[i]])", "sum(x[i, j:3])", "x[z[i], z[k]]", "sum(x[z[j], 1:k])"]
    if not depth:
        return rng.choice(leaves)
    parts = [random_expression(rng, rng.randrange(depth)) for _ in range(rng.choice([2, 3]))]
    if rng.random() < 0.25:
        return f"max({', '.join(parts)})"
    return "(" + "".join(f"{part} {rng.choice('+-*')} " for part in parts)[:-3] + ")"


class FromOne:
    def __init__(self, array):
        self.array = array

    def __getitem__(self, key):
        parts = key if isinstance(key, tuple) else (key,)
        shifted = (slice(k.start - 1, k.stop) if isinstance(k, slice) else k - 1 for k in parts)
        return self.array[tuple(shifted)]


@pytest.mark.parametrize("seed", range(40))
def test_ragged_loops_agree_with_one_iteration_at_a_time(seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    text = random_expression(rng, 3)
    x, b = numbers.normal(size=(3, 3)), numbers.normal(size=4)
    n, z = numbers.integers(1, 4, size=(2, 3))
    graph = build(
        f"""for (i in c(3, 1, 2)) {{ for (j in 1:n[i]) {{ for (k in j:3) {{
              a[i, j, k] <- {text} }} }}
              z[i] ~ dcat(c(1, 1, 1)) }}
            for (j in 1:4) {{ b[j] ~ dnorm(0, 1) }}
            u ~ dnorm(0, 1)""",
        x=x,
        n=n,
        b=np.where(numbers.random(4) < 0.5, b, np.nan),
        z=np.where(numbers.random(3) < 0.4, z, np.nan),
    )
    found = computed(graph, u=0.7, b=b, z=z)["a"]
    names = {name: FromOne(array) for name, array in {"x": x, "b": b, "n": n, "z": z}.items()}
    for i, j, k in itertools.product([1, 2, 3], range(1, n.max() + 1), [1, 2, 3]):
        inside = j <= n[i - 1] and k >= j
        expected = eval(text, names | {"i": i, "j": j, "k": k, "u": 0.7}) if inside else math.nan
        assert found[i - 1, j - 1, k - 1] == pytest.approx(expected, nan_ok=True)


def test_a_subexpression_has_a_row_only_for_the_counters_that_it_uses():
    graph = build(
        """for (i in 1:30) { for (j in 1:5) { y[i, j] ~ dnorm(exp(a[i]) + b * x[j] + mean(a), 1) }
           a[i] ~ dnorm(0, 1) }
           b ~ dnorm(0, 1)""",
        x=np.arange(5),
    )
    rows = sorted((step.op, len(step)) for step in graph.functions)
    assert rows == [("add", 150), ("add", 150), ("exp", 30), ("mean", 1), ("multiply", 5)]


def test_the_number_of_steps_does_not_grow_with_the_data():
    text = "for (i in 1:N) { y[i] ~ dbern(p[i]); logit(p[i]) <- a * x[i] } a ~ dnorm(0, 1)"
    graph = build(text, N=200_000, x=np.ones(200_000), y=np.zeros(200_000))
    assert (len(graph.functions), len(graph.densities)) == (2, 2)


@pytest.mark.parametrize("order", list(itertools.permutations(range(4)))[::3])
def test_recurrences_do_not_depend_on_the_order_of_statements(order):
    statements = [
        "for (t in 2:5) { s[t] <- m[t - 1] + t }",
        "for (t in 1:5) { m[t] <- s[t] * half }",
        "s[1] <- u; u ~ dnorm(0, 1)",
        "half <- 1 / f[3]; for (t in 3:6) { f[t] <- f[t - 1] + f[t - 2] } f[1] <- 1; f[2] <- 1",
    ]
    graph = build("\n".join(statements[k] for k in order))
    assert graph.values[graph.variables["f"]].tolist() == [1, 1, 2, 3, 5, 8]
    assert computed(graph, u=4)["s"].tolist() == [4, 4, 5, 6.5, 8.25]


def test_a_chain_of_aliases_ends_at_the_node_which_keeps_its_own_name():
    graph = build("for (t in 1:9) { a[t] <- a[t + 1] } a[10] <- u; u ~ dnorm(0, 1)")
    assert not graph.functions
    assert {label(graph, slot) for slot in graph.variables["a"]} == {"u"}


def test_nodes_of_one_statement_may_be_each_others_parents():
    graph = build("x[1] ~ dnorm(0, 1); for (t in 2:200) { x[t] ~ dnorm(0.5 * x[t - 1], 1) }")
    assert (np.diff(graph.depth[graph.variables["x"]]) > 0).all()


def test_a_random_subscript_chooses_only_among_what_it_can_reach():
    graph = build(
        "for (i in 1:50) { z[i] ~ dbern(0.5); a[i] <- v[2 * i - z[i]] }", v=np.arange(1, 101)
    )
    assert [step.args[1].shape for step in graph.functions if step.op == "select"] == [(50, 2)]
    z = np.arange(50) % 2
    assert computed(graph, z=z)["a"].tolist() == (2 * np.arange(1, 51) - z).tolist()


def test_a_hole_that_a_random_subscript_cannot_reach_does_no_harm():
    graph = build("z ~ dbern(0.5); v[1] <- 10; v[3] <- 30; a <- v[2 * z + 1]")
    assert [computed(graph, z=z)["a"][0] for z in (0, 1)] == [10, 30]


def test_one_subscript_out_of_range_never_passes_for_another_cell():
    graph = build("k ~ dpois(1); z ~ dcat(c(1, 1, 1)); a <- M[k + 1, z]", M=M)
    assert computed(graph, k=1, z=2)["a"] == M[1, 1]
    with pytest.raises(FaultError, match="out of range"):
        computed(graph, k=2, z=1)


def test_rounding_error_does_not_stop_a_subscript_or_a_count_from_being_whole():
    graph = build(
        """data { y <- 0.07 * 100; n <- 0.29 * 100 }
           model { y ~ dbin(0.5, n); for (i in 1:3) { a[i] <- v[i * 0.1 * 30] } }""",
        v=np.arange(1, 10),
    )
    found = computed(graph)
    assert (found["y"], found["n"], found["a"].tolist()) == (7, 29, [3, 6, 9])


@pytest.mark.parametrize("edges", [60, 400, 4000])
def test_levels_are_the_longest_paths_whether_the_graph_is_narrow_or_wide(edges):
    rng = np.random.default_rng(edges)
    pairs = np.sort(rng.choice(200, (edges, 2)), axis=1)
    pairs = np.concatenate([pairs[pairs[:, 0] < pairs[:, 1]], [[k, k + 1] for k in range(50)]])
    expected = np.zeros(200, dtype=int)
    for tail, head in sorted(pairs.tolist()):
        expected[head] = max(expected[head], expected[tail] + 1)
    assert levels(200, *pairs.T).tolist() == expected.tolist()


def test_missing_outcomes_become_latent_nodes():
    graph = build("for (i in 1:4) { y[i] ~ dbern(p) } p ~ dbeta(1, 1)", y=[1, 1, 0, None])
    steps = [(s.op, len(s), bool(graph.fixed[s.out].all())) for s in graph.densities]
    assert sorted(steps) == [("dbern", 1, False), ("dbern", 3, True), ("dbeta", 1, False)]


def test_an_observable_function_is_a_density_only_where_it_is_observed():
    graph = build("for (i in 1:2) { y[i] ~ dinterval(t[i], 2); t[i] ~ dexp(1) }", y=[1, None])
    assert [len(step) for step in graph.densities if step.op == "dinterval"] == [1]
    assert computed(graph, t=[3, 2])["y"].tolist() == [1, 0]


def test_an_open_side_of_a_truncation_is_infinite():
    (step,) = (graph := build("x ~ dnorm(0, 1) I(0, )")).densities
    assert (graph.values[step.lower], graph.values[step.upper]) == (0, math.inf)


def test_declarations_and_a_data_block_give_shapes_bounds_and_observations():
    graph = build(
        """var w[2, n];
           data { n <- length(x); for (i in 1:length(x)) { y[i] <- sqrt(x[i]) } }
           model { for (i in 1:n) { y[i] ~ dnorm(0, 1) } w[1, ] <- y }""",
        x=[1, 4, 9],
    )
    np.testing.assert_array_equal(computed(graph)["w"], [[1, 2, 3], [np.nan] * 3])
    assert not graph.notes


def test_a_data_block_draws_forward_from_the_seed():
    text = """data { for (i in 1:2000) { y[i] ~ dnorm(m + 100, 4) } m ~ dnorm(0, 1e12) }
              model { a <- y }"""
    first, again, other = (computed(build_graph(text, seed=seed))["a"] for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).all()
    assert abs(first.mean() - 100) < 4 * 0.5 / math.sqrt(2000)


def test_monitors_are_named_by_columns_without_holes():
    graph = build("S[1, 1] <- 1; S[2, 1] <- 2; S[2, 2] <- 4; one[1] <- 7")
    names, slots = resolve(graph, "S")
    assert (names, graph.values[slots].tolist()) == (["S[1,1]", "S[2,1]", "S[2,2]"], [1, 2, 4])
    assert resolve(graph, "S[2, ]")[0] == ["S[2,1]", "S[2,2]"]
    assert resolve(graph, "one")[0] == ["one"]
    assert split_names(["a,S[1, 2] b[1:3]", "c"]) == ["a", "S[1, 2]", "b[1:3]", "c"]
