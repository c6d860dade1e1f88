import pytest

from likelier.core.errors import LimitError, ModelError, OptionError
from likelier.engine import limits
from likelier.engine.graph.build import build_graph
from likelier.engine.graph.names import resolve

PRIORS = "b ~ dnorm(0, 1); q ~ dbeta(1, 1)"


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d.csv").write_text("y,v,x,g\n1,2,0.5,1\n0,-4,,2\n2,1,3,0\n")
    return "d.csv"


def looped(body):
    return "model {\nfor (i in 1:N) {\n" + body.replace("; ", "\n") + f"\n}}\n{PRIORS}\n}}"


def test_a_negative_precision_is_traced_to_its_cell(table):
    with pytest.raises(ModelError) as caught:
        build_graph(looped("y[i] ~ dnorm(b, p[i]); p[i] <- 1 / v[i]"), table, source="m.bug")
    assert str(caught.value).splitlines() == [
        "m.bug, line 3: at i = 2, y[2] has dnorm(mu, -0.25): the precision must be positive",
        "    y[i] ~ dnorm(b, p[i])",
        "                    ^^^^",
        "p[2] = -0.25, from line 4.",
        "v[2] = -4, from d.csv, row 3.",
        "The second parameter is a precision, 1 / sd^2.",
    ]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("y[i] ~ dnorm(0 * x[i], 1)", ["x[2] is needed here, but is missing (d.csv, row 3)"]),
        ("y[i] ~ dbern(q)", ["y[3] = 2 cannot come from dbern", "d.csv, row 4"]),
        ("v[i] ~ dpois(q)", ["v[2] = -4 cannot come from"]),
        ("x[i] ~ dpois(q)", ["x[1] = 0.5", "whole number"]),
        ("y[i] ~ dcat(c(q, 1 - q))", ["y[2] = 0", "Number the categories from 1"]),
        ("y[i] ~ dbin(q, 1)", ["y[3] = 2", "must not exceed"]),
        ("y[i] ~ dpois(0)", ["y[1] = 1", "probability 0"]),
        ("y[i] ~ dnorm(b, 1) T(1, )", ["y[2] = 0", "lower bound"]),
        ("g[i] ~ dinterval(v[i], c(0, 5))", ["g[2] = 2", "must be NA"]),
        ("y[i] ~ dbin(10, q)", ["probability first"]),
        ("y[i] ~ dbin(1, q)", ["continuous", "probability first"]),
        ("y[i] ~ dbin(q)", ["dbin takes (p, n)", "dbern"]),
        ("y[i] ~ dnrom(b, 1)", ["Did you mean dnorm?"]),
        ("y[i] ~ dcauchy(b, 1)", ["dt(mu, tau, 1)"]),
        ("y[i] ~ dnorm(expit(b), 1)", ["ilogit"]),
        ("y[i] ~ dnorm(v(i), 1)", ["square brackets"]),
        ("y[i] ~ dnorm(V[i], 1)", ["Did you mean v?"]),
        ("y[i] ~ dnorm(age[i], 1)", ["The data hold y, v, x, g, N."]),
        ("w[i] <- dnorm(b, 1)", ["write ~ instead"]),
        ("y[i] ~ dnorm(log(v[i]), 1)", ["cannot compute log(-4)", "d.csv, row 3"]),
        ("y[i] ~ dnorm(1 / g[i], 1)", ["cannot compute 1 / 0", "g[3] = 0"]),
        ("y[i] ~ dnorm(v[g[i]], 1)", ["a subscript is 0", "g[3] = 0, from d.csv, row 4"]),
        ("y[i + 1] ~ dnorm(b, 1)", ["a subscript of y is 4", "a vector of 3"]),
        ("y[i] ~ dnorm(b * v, 1)", ["must be a single number"]),
        ("y[i] ~ dnorm(v[i, 1], 1)", ["has 2 subscripts"]),
        ("z[i] ~ dbern(q); y[i] ~ dnorm(v[z[i]], 1)", ["runs from 0 to 1", "add 1"]),
        ("y[i] ~ dnorm(v[q + 1], 1)", ["a subscript of v is continuous"]),
        ("z[i] ~ dcat(c(1, 1)); w[i] <- sum(v[1:z[i]])", ["must be fixed"]),
        ("w[i] <- sum(v[2:i])", ["at i = 1", "empty range"]),
        ("m <- b * y[i]", ["m is defined more than once", "out of the loop"]),
        ("w[i] <- 1; w[i] ~ dnorm(0, 1)", ["here and on line 3", "data { } block"]),
        ("y[i] <- b", ["y[1] is computed here", "d.csv, row 2"]),
        ("y[i] ~ dnorm(m[i], 1); m[i] <- b * y[i]", ["m[1] -> y[1] -> m[1]"]),
        ("w[i] <- w[i] + 1", ["w[1] -> w[1]"]),
        ("w[i] <- w[4 - i]", ["depends on itself"]),
        ("y[i] ~ dnorm(b, 1) I(0, )", ["T(,)", "dinterval"]),
        ("w[i] ~ dunif(0, 2) T(0, 1)", ["cannot be truncated"]),
    ],
)
def test_errors_name_the_node_its_values_and_the_fix(table, body, said):
    with pytest.raises(ModelError) as caught:
        build_graph(looped(body), table)
    assert [part for part in [*said, "^"] if part not in str(caught.value)] == []


@pytest.mark.parametrize(
    ("text", "data", "said"),
    [
        ("model { a <- b; b <- c; c <- a }", {}, "depends on itself"),
        ("model { a ~ dnorm(b, 1); b ~ dnorm(a, 1) }", {"a": 1, "b": 2}, "depends on itself"),
        ("model { n <- 2; for (i in 1:n) { a[i] <- 1 } }", {}, "data { } block"),
        ("model { for (i in 1:(n / 2)) { a[i] <- 1 } }", {"n": 3}, "but is 1.5"),
        ("model { a ~ dmulti(c(1, 1), sum(a)) }", {"a": [2, 2]}, "a total or a mean of the data"),
        ("model { a <- v[order(c(b, 0))]; b ~ dexp(1) }", {"v": [1, 2]}, "one by one"),
        ("model { a[1] <- 1; a[3] <- 1; b <- sum(a) }", {}, r"a\[2\] is needed here"),
        ("model { a[1:2] <- 0 }", {}, "the left side is a vector of 2"),
        ("model { a[] ~ ddirch(c(1, 1)) }", {}, "size of a is not known"),
        ("model { a ~ ddirch(c(1, 1)) }", {"a": [0.5, None]}, "same multivariate node"),
        ("model { a ~ ddirch(c(1, 1)) }", {"a": [0.5, 0.6]}, r"a\[1:2\] = \(0.5, 0.6\)"),
        ("model { a ~ dmulti(c(1, 1), 5) }", {"a": [2, 2]}, "add up"),
        ("model { a ~ dmnorm(c(0, 0), P) }", {"P": [[1, 2], [2, 1]]}, "positive definite"),
        ("model { a <- v %*% t(v) }", {"v": [1, 2]}, "outer product"),
        ("var v[3]; model { a <- v }", {"v": [1, 2]}, "declared as a vector of 3"),
        ("data { v <- 1 } model { a <- v }", {"v": 2}, "also has a value"),
    ],
)
def test_models_that_cannot_mean_anything_are_refused(text, data, said):
    with pytest.raises(ModelError, match=said):
        build_graph(text, data)


def test_a_misspelt_data_name_is_reported_first():
    graph = build_graph("model { y ~ dbern(p); p ~ dbeta(1, 1) }", {"Y": 1})
    assert [(n.code, n.urgent) for n in graph.notes] == [
        ("nothing-observed", True),
        ("unused-data", True),
    ]
    assert "The model has y, not Y" in graph.notes[1].message


def test_a_loop_that_stops_short_of_the_data_is_reported():
    (note,) = build_graph("model { for (i in 1:2) { y[i] ~ dbern(0.5) } }", {"y": [1, 0, 1]}).notes
    assert "3 rows of y, but the model stops at 2" in note.message


def test_columns_that_no_loop_reaches_are_reported_unless_they_are_padding():
    text = "model { for (i in 1:2) { for (j in 1:2) { y[i, j] ~ dbern(0.5) } } }"
    (note,) = build_graph(text, {"y": [[1, 0, 1], [1, 1, None]]}).notes
    assert "3 columns of y, but the model stops at 2" in note.message
    assert not build_graph(text, {"y": [[1, 0, None], [1, 1, None]]}).notes


@pytest.mark.parametrize("node", ["N", "N[3]"])
def test_a_model_with_its_own_n_does_not_take_the_row_count(table, node):
    graph = build_graph(f"model {{ {node} ~ dpois(9); y[1] ~ dbin(0.5, {node}) }}", table)
    assert not graph.fixed[graph.drawn_slots("N")]


@pytest.mark.parametrize(
    "body",
    [
        "for (i in 1:1e12) { a[i] <- 1 }",
        "for (i in 1:1e5) { for (j in 1:1e5) { a[i, j] <- 1 } }",
        "a[1e6, 1e6] <- 1",
        "a <- rep(1, 1e12)",
        "for (i in 1:1e5) { a[i] <- sum(1:i) }",
        "a[" + "1," * 40 + "1] <- 1",
        "s[1] ~ dnorm(0, 1); for (t in 2:500) { s[t] <- s[t - 1] + 1 }",
    ],
)
def test_a_model_past_a_limit_is_refused_before_it_is_made(body, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LEVELS", 100)
    with pytest.raises(LimitError, match="line 1"):
        build_graph(f"model {{ {body} }}")


def test_draws_past_the_memory_limit_are_refused():
    limits.check_draws(4, 10_000, 10_000)
    with pytest.raises(LimitError, match="`monitor`"):
        limits.check_draws(4, 100_000, 10_000)


@pytest.mark.parametrize(
    ("text", "said"),
    [("bta", "Did you mean beta"), ("beta[4]", "not part of"), ("beta[2]", "never defined")],
)
def test_an_unknown_monitor_is_an_error(text, said):
    with pytest.raises(OptionError, match=said):
        resolve(build_graph("model { beta[1] <- 1; beta[3] <- 1 }"), text)


@pytest.mark.parametrize(
    "text",
    [
        "model { for (i in 1:N) { r[i] ~ dpois(m) } m ~ dexp(1) }",
        "var z[N]; model { for (i in 1:2) { z[i] ~ dpois(r[i]) } }",
        "model { z ~ dbin(0.5, N) }",
    ],
)
def test_a_column_that_has_replaced_the_number_of_rows_is_named(text, tmp_path):
    (tmp_path / "arms.csv").write_text("r,N\n3,10\n4,12\n")
    with pytest.raises(ModelError, match="column called N, which has replaced the number of rows"):
        build_graph(text, tmp_path / "arms.csv")
