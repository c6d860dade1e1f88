import itertools
import json
import random
from pathlib import Path

import networkx as nx
import pytest
from click.testing import CliRunner

import likelier as lk
from likelier.analyses.dag.graph import Graph, ModelGraph
from likelier.core.errors import ModelError, OptionError
from likelier.engine.graph.build import build_graph
from likelier.interfaces.cli.main import likelier

EXAMPLES = Path(__file__).parents[2] / "examples"
DIAMOND = "Y1->Y2; Y2->Y3; Y2->Y4; Y3->Y5; Y4->Y5"
GROUPS = """model {
  for (i in 1:4) { y[i] ~ dnorm(mu[i], tau); mu[i] <- a + b[g[i]] }
  for (j in 1:2) { b[j] ~ dnorm(0, 1) }
  a ~ dnorm(0, 1); tau ~ dgamma(1, 1)
}"""
GROUP_DATA = {"g": [1, 1, 2, 2], "y": [0, 1, None, 3]}
SERIES = (
    "model { x[1] ~ dnorm(0, 1); for (t in 2:T) { m[t] <- x[t-1] / 2; x[t] ~ dnorm(m[t], 1) } }"
)


def cli(*arguments):
    return CliRunner().invoke(likelier, ["graph", *map(str, arguments)], catch_exceptions=False)


def test_the_textbook_graph():
    graph = Graph(DIAMOND)
    assert graph.markov_blanket("Y1") == ["Y2"]
    assert graph.markov_blanket("Y2") == ["Y1", "Y3", "Y4"]
    assert graph.non_descendants("Y3") == ["Y1", "Y2", "Y4"]
    assert [str(statement) for statement in graph.local_markov()] == [
        "Y3 is independent of {Y1, Y4} given {Y2}",
        "Y4 is independent of {Y1, Y3} given {Y2}",
        "Y5 is independent of {Y1, Y2} given {Y3, Y4}",
    ]
    assert str(graph.factorisation()) == "p(Y1) p(Y2 | Y1) p(Y3 | Y2) p(Y4 | Y2) p(Y5 | Y3, Y4)"
    assert str(graph.full_conditional("Y3")) == "p(Y3 | Y2) p(Y5 | Y3, Y4)"
    assert graph.independent("Y3", "Y4", given="Y2")
    assert str(graph.open_path("Y3", "Y4", given=["Y2", "Y5"])) == "Y3 -> Y5 <- Y4"


@pytest.mark.parametrize("seed", range(12))
def test_independence_agrees_with_networkx_on_edges_and_through_computed_nodes(seed):
    rng, names = random.Random(seed), list("ABCDEFG")
    rng.shuffle(names)
    reference = nx.DiGraph(p for p in itertools.combinations(names, 2) if rng.random() < 0.35)
    lines = [
        f"{v} ~ dnorm(m{v}, 1); m{v} <- sum(0{''.join(f', {p}' for p in reference.pred[v])})"
        for v in reference
    ]
    model = Graph("model { " + "\n".join(lines) + " }", {names[-1]: 1})
    edges = Graph(list(reference.edges))
    for _ in range(15):
        x, y, *given = rng.sample(list(reference), rng.randint(2, min(5, len(reference))))
        separated = nx.is_d_separator(reference, x, y, set(given))
        assert edges.independent(x, y, given) == model.independent(x, y, given) == separated
        if path := edges.open_path(x, y, given):
            assert nx.is_simple_path(reference.to_undirected(), path.nodes)
        assert set(edges.markov_blanket(x)) == set(model.markov_blanket(x))
        assert set(edges.markov_blanket(x)) == set(nx.moral_graph(reference)[x])
        assert set(edges.descendants(x)) == nx.descendants(reference, x)


def test_with_data_each_element_is_a_node():
    graph = ModelGraph(build_graph(GROUPS, GROUP_DATA))
    assert graph.markov_blanket("b[2]") == ["y[3]", "y[4]", "a", "tau"]
    assert graph.parents("mu[1]") == ["b[1]", "a", "g[1]"]
    assert graph.children("b[1]") == ["mu[1]", "mu[2]"]
    assert graph.independent("y[1]", "y[3]", given="a, tau")
    assert not graph.independent("y[1]", "y[2]", given="a, tau")


def test_a_computed_node_blocks_once_all_that_it_comes_from_is_given():
    graph = Graph("model { a ~ dexp(1); b ~ dexp(1); m <- a + b; x ~ dexp(m); y ~ dexp(m) }")
    assert graph.independent("x", "y", given="a b")
    assert graph.independent("x", "y", given="m")
    assert str(graph.open_path("x", "y", given="a")) == "x <- m -> y"
    assert str(graph.open_path("a", "b", given="x")) == "a -> m <- b"


def test_edges_from_observed_nodes_survive_constant_folding():
    graph = Graph(SERIES, {"T": 4, "x": [1, 2, 3, 4]})
    assert graph.markov_blanket("x[2]") == ["x[1]", "x[3]"]
    assert str(graph.factorisation()) == "p(x[1]) p(x[2] | x[1]) p(x[3] | x[2]) p(x[4] | x[3])"


def test_a_multivariate_node_is_one_node():
    graph = Graph("model { p ~ ddirch(c(1, 1, 1)); x ~ dbern(p[1]); y ~ dbern(p[2]) }")
    assert graph.markov_blanket("x") == ["p[1:3]"]
    assert not graph.independent("p[1]", "p[2]")
    with pytest.raises(OptionError, match="only part of"):
        graph.independent("x", "y", given="p[1]")


def test_without_data_each_array_is_a_node():
    graph = Graph(GROUPS)
    assert graph.collapsed
    assert graph.markov_blanket("b") == ["y", "a", "tau"]
    with pytest.raises(OptionError, match="give `data`"):
        graph.parents("b[1]")
    with pytest.raises(OptionError, match="`data`"):
        Graph(SERIES).factorisation()
    with pytest.raises(ModelError, match="Did you mean dgamma"):
        Graph(GROUPS.replace("dgamma", "dgama"))


def test_edges_may_be_chained_reversed_and_left_alone():
    graph = Graph("a -> b -> c, d <- b  # a comment\r\ne; x[1,2] → a")
    assert graph.nodes == ["a", "b", "c", "d", "e", "x[1,2]"]
    assert graph.descendants("x[1,2]") == ["a", "b", "c", "d"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a -> b; b -> c; c -> a", "cycle: . -> . -> . -> ."),
        ("a, b -> c", "a is not part of an edge"),
        ("a -- b; b -> c", "expected an arrow"),
        ("blood pressure -> stroke", "no spaces"),
        ("a -> ", "no name after it"),
    ],
)
def test_faulty_edges_are_refused(text, said):
    with pytest.raises(ModelError, match=said):
        Graph(text)


def test_dot_nests_plates_and_escapes_names():
    text = "model { for (i in 1:N) { for (j in 1:n[i]) { y[i, j] ~ dexp(r[i]) } r[i] ~ dexp(1) } }"
    assert Graph(text).dot().splitlines()[1:-1] == [
        '  subgraph "cluster i in 1:N" {',
        '    label="i in 1:N"; labeljust=r; labelloc=b;',
        '    "r" [label="r[i]"];',
        '    subgraph "cluster i in 1:N, j in 1:n[i]" {',
        '      label="j in 1:n[i]"; labeljust=r; labelloc=b;',
        '      "y" [label="y[i, j]"];',
        "    }",
        "  }",
        '  "r" -> "y";',
    ]
    assert r'"a\"\\" -> "b"' in Graph([('a"\\', "b")]).dot()


def test_the_command_answers_in_text_json_and_a_figure(tmp_path):
    asked = (EXAMPLES / "exposure.bug", "--data", EXAMPLES / "exposure.csv", "--blanket", "beta_0")
    shown = cli(*asked, "--plot", tmp_path / "g.svg").stdout
    assert shown == "Markov blanket of beta_0: {disease[1:331], beta_1}\n"
    assert "<svg" in (tmp_path / "g.svg").read_text("utf-8")
    (result,) = json.loads(cli(*asked, "--json").stdout)["results"]
    assert result["blanket"] == [*(f"disease[{i}]" for i in range(1, 332)), "beta_1"]


@pytest.mark.parametrize("given", [["Y2,Y5"], ["Y2", "Y5"], ["Y2", "--given", "Y5"]])
def test_the_given_nodes_may_be_listed_in_any_usual_way(given):
    shown = cli(DIAMOND, "--independent", "Y3", "Y4", "--given", *given).stdout
    assert shown == "Y3 and Y4 are dependent given {Y2, Y5}.\nOpen path: Y3 -> Y5 <- Y4\n"


@pytest.mark.parametrize(
    "arguments",
    [("--blanket", "Y9"), ("--given", "Y1"), ("--dot", "--factorise"), ("--data", "none.csv")],
)
def test_a_bad_question_ends_with_status_2(arguments):
    result = cli(DIAMOND, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")


def test_notes_on_reading_the_data_come_with_the_answer(tmp_path):
    (tmp_path / "d.csv").write_bytes("y,site\n1,Zürich\n0,Genève\n".encode("cp1252"))
    text = "model { for (i in 1:N) { y[i] ~ dbern(p) } p ~ dbeta(1, 1) }"
    answers = lk.graph(text, tmp_path / "d.csv", parents="y[1]")
    assert "d.csv" in answers.to_dict()["notes"][0]["message"]
    assert "d.csv" in answers.text()
