"""Adjustment sets against brute force, and dagitty's text."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import likelier as lk

EXAMPLE = Path(__file__).parents[2] / "examples" / "oesophagus.txt"


def unbiased_sets(weights, x, y, candidates):
    """Those under which regression in a linear model finds the true effects. No graph is walked."""
    size = len(weights)
    total = np.linalg.inv(np.eye(size) - weights)
    covariance, cut = total.T @ total, weights.copy()
    cut[:, x] = 0
    effects = np.linalg.inv(np.eye(size) - cut)[np.ix_(x, y)]
    for count in range(len(candidates) + 1):
        for chosen in combinations(candidates, count):
            used = [*x, *chosen]
            slopes = np.linalg.solve(covariance[np.ix_(used, used)], covariance[np.ix_(used, y)])
            if np.abs(slopes[: len(x)] - effects).max() < 1e-9:
                yield frozenset(chosen)


def random_question(rng):
    size = int(rng.integers(3, 10))
    arrows = np.triu(rng.random((size, size)) < rng.uniform(0.2, 0.55), 1)
    weights = arrows * rng.uniform(0.4, 1, arrows.shape) * rng.choice([-1, 1], arrows.shape)
    # Late nodes have more behind them to adjust for.
    order = np.argsort(-np.arange(size) - rng.normal(0, 2, size)).tolist()
    ends = order[: 2 + (size > 4 and rng.random() < 0.3)]
    ends = sorted(ends) if rng.random() < 0.9 else ends
    split = int(rng.integers(1, len(ends)))
    roles = dict(zip(order[len(ends) :], rng.random(size), strict=False))
    given = [node for node, u in roles.items() if u < 0.07]
    hidden = [node for node, u in roles.items() if u > 0.8]
    return weights, ends[:split], ends[split:], given, hidden


def test_the_sets_are_the_minimal_ones_that_leave_a_linear_model_unbiased():
    rng, seen = np.random.default_rng(20), {"none": 0, "empty": 0, "one": 0, "several": 0}
    for _ in range(1500):
        weights, x, y, given, hidden = random_question(rng)
        nodes, edges = range(len(weights)), np.argwhere(weights).tolist()
        text = ";".join([*map(str, nodes), *(f"{a}->{b}" for a, b in edges)])
        found = lk.Graph(text).adjustment(x, y, given, hidden)
        free = [node for node in nodes if node not in (*x, *y)]
        valid = [each for each in unbiased_sets(weights, x, y, free) if each >= set(given)]
        usable = [each for each in valid if each.isdisjoint(hidden)]
        minimal = {each for each in usable if not any(other < each for other in usable)}
        ours = [frozenset(map(int, each)) for each in found.sets]
        assert (set(ours), len(ours)) == (minimal, len(minimal)), (text, x, y, given, hidden)
        assert list(map(len, ours)) == sorted(map(len, ours))
        assert not any(int(name) in each for each in valid for name in found.forbidden)
        if not ours:
            enough = {u for u in hidden for each in valid if each & set(hidden) == {u}}
            assert set(map(int, found.enough_if_measured)) == enough
            assert found.why_none()
        if path := found.open_path:
            assert {(int(a), int(b)) for a, b in path.edges} <= set(map(tuple, edges))
            assert set(path.nodes) & set(found.fullest) <= set(path.colliders)
        seen["several" if ours[1:] else "one" if any(ours) else "empty" if ours else "none"] += 1
    assert min(seen.values()) > 40, seen


def test_the_marks_in_dagittys_text_ask_the_question():
    answers = lk.graph(EXAMPLE)
    assert answers.to_dict()["adjustment_sets"] == [["Age", "Tobacco"]]
    assert "Do not adjust for {Oesophagitis}" in answers.text()
    (chart,) = answers.charts()
    marks = {node.name: node.mark for node in chart.nodes if node.mark}
    assert marks == {
        "Age": "marked",
        "Tobacco": "marked",
        "Alcohol": "exposure",
        "Cancer": "outcome",
    }
    assert [node.name for node in chart.nodes if node.kind == "hidden"] == ["Social class"]
    assert len(chart.causal_edges) == 3


def test_why_there_is_none_is_said_and_drawn(tmp_path):
    answers = lk.graph(EXAMPLE, unobserved="Tobacco", plot=tmp_path / "dag.svg")
    assert answers.to_dict()["adjustment_sets"] == []
    assert "Alcohol <- Social class -> Tobacco -> Cancer" in answers.text()
    assert "enough to measure Tobacco or Social class" in answers.text()
    assert ("Social class", "Tobacco") in answers.charts()[0].biasing_edges
    assert "Open path" in (tmp_path / "dag.svg").read_text(encoding="utf-8")
    assert "{Weight loss} is adjusted for" in lk.graph(EXAMPLE, given="Age, Weight loss").text()
    assert "the outcome causes the exposure" in lk.graph("y -> x", adjust=("x", "y")).text()


@pytest.mark.parametrize(
    ("text", "sets"),
    [
        ("dag{z->x->y<-z}", [["z"]]),
        ("\ufeffdag {\r\n z -> {x y} ; x -> y [beta=-.3]\r\n}", [["z"]]),
        ('dag { bb="0,0,1,1" "a \\"b\\", c" -> { x -> y } }', [['a "b", c']]),
        ("dag { x -> y  x <-> m <-> y }", [[]]),
        ('# mine\ndag { x -> y  # z -> x\n "a #1" -> {x y} }', [["a #1"]]),
        ("g <- dagitty('dag {\n z -> x -> y <- z\n}\n')\n", [["z"]]),
        ("dag { x → y  x ← “old age” → y }", [["old age"]]),
        ("dag { x -> y  x <-> m <-> y  m [adjusted] }", []),
        ("dag { x -> y  x <- a -> s <- b -> y  s [selected] }", [["a", "s"], ["s", "b"]]),
        ("dag { x -> y  x <- u -> z -> y  u [unobserved] }", [["z"]]),
    ],
)
def test_dagittys_ways_of_writing(text, sets):
    assert lk.Graph(text).adjustment("x", "y").sets == sets


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("dag { x -- y }", {}, "no direction"),
        ("pdag { x -> y }", {}, "only a dag"),
        ("dag {\nx -> y\nx [latnet] }", {}, r"line 3: \[latnet\]"),
        ("dag { x -> y", {}, "cannot be read"),
        ("dag { x -> y -> x }", {}, "cycle"),
        ("dag" + "{" * 50 + "}" * 50, {}, "nested"),
        ("x -> y", {"adjust": ("x", "x")}, "both the exposure and the outcome"),
        ("x -> y", {"adjust": ("x", "y"), "unobserved": "y"}, "both the outcome and unobserved"),
        ("x -> y", {"unobserved": "y"}, "needs"),
        ("model { x ~ dnorm(0, 1); y ~ dnorm(x, 1) }", {"adjust": ("x", "y")}, "causal diagram"),
        (";".join(f"{k}->y" for k in range(400)), {"adjust": ("1", "y")}, "at most 300"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_what_is_refused(text, options, message):
    with pytest.raises(lk.LikelierError, match=message):
        lk.graph(text, **options)


def test_the_list_stops_where_the_sets_are_past_counting():
    def ladder(rungs):
        paths = ";".join(f"x<-a{k}->b{k}->y" for k in range(rungs))
        return lk.Graph(f"x->y;{paths}").adjustment("x", "y")

    assert (len(ladder(9).sets), ladder(9).is_complete) == (2**9, True)
    assert (len((many := ladder(40)).sets), many.is_complete) == (1000, False)
    assert "more than 1,000" in many.lines()[-1]


OLDER = """tea E @-2.2,1.6
gout O @1.4,1.6
body%20mass 1 @0.1,-0.5
genes U @0.9,-1.3
age A @-1.0,0.4

tea gout
body%20mass tea @-1.1,0.3 gout
genes body%20mass gout
age tea gout
"""


@pytest.mark.parametrize("text", [OLDER, OLDER.replace("\n\n", "\n"), OLDER.replace("\n", "\r\n")])
def test_dagittys_older_text_is_the_same_diagram_as_its_newer(text):
    newer = """dag { tea [exposure] @-2.2,1.6 gout [outcome] "body mass" genes [latent]
        age [adjusted]
        tea -> gout  "body mass" -> {tea gout}  genes -> {"body mass" gout}  age -> {tea gout} }"""
    found = lk.graph(text).to_dict()
    assert found == lk.graph(newer).to_dict()
    assert found["adjustment"]["unobserved"] == ["genes"]
    assert "body mass" in found["adjustment_sets"][0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("genes U", "genes X", "X means nothing"), ("age tea", "age tee", "tee is not among")],
)
def test_a_slip_in_the_older_text_is_refused(old, new, message):
    with pytest.raises(lk.ModelError, match=message):
        lk.graph(OLDER.replace(old, new))


@pytest.mark.parametrize("arrow", ["<->", "↔"])
def test_a_typed_two_headed_arrow_is_an_unobserved_cause(arrow):
    def sets(text):
        return lk.graph(text.replace("<->", arrow), adjust=("x", "y")).to_dict()["adjustment_sets"]

    assert sets("x -> y; x <-> y") == []
    assert sets("x -> y; x <-> m <-> y") == [[]]
    assert sets("x <-> m -> y <- x") == [["m"]]
