import pickle
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from likelier.analyses.logistic.options import LogisticRequest
from likelier.analyses.logistic.regression import build_regression, read_observations
from likelier.core.errors import DataError, LikelierError, LimitError, ModelError
from likelier.data.formula.terms import read_formula
from likelier.data.reading import read_table

DATA = {
    "y": [0, 1, 0, 1, 1, 0, 1, 0],
    "x": [1.0, 2.0, 3.5, 4.0, 5.0, 7.0, 8.0, 9.5],
    "dose mg": [3, 1, 4, 1, 5, 9, 2, 6],
    "g": list("abcabcab"),
    "s": [0, 0, 0, 0, 1, 1, 1, 1],
}


def build(text, data=DATA):
    table = read_table(data)
    formula = read_formula(text, table.names)
    return build_regression(
        formula, read_observations(table, formula, LogisticRequest(text, data)), None
    )


def in_units(regression, data=DATA):
    fixed = regression.fixed
    return regression.encoding.rows(read_table(data)).x * fixed.scales + fixed.means


@pytest.mark.parametrize(
    ("right", "terms"),
    [
        ("a*b", "1 a b a:b"),
        ("a:b + c", "1 c a:b"),
        ("a*b*c - a:b:c", "1 a b c a:b a:c b:c"),
        ("(a + b + c)^2", "1 a b c a:b a:c b:c"),
        ("(a + b):c", "1 a:c b:c"),
        ("a/b", "1 a a:b"),
        ("b:a + a:b + a:a", "1 a b:a"),
        ("a - 1", "a"),
        ("-1 + a", "a"),
        ("0 + a + offset(b)", "a"),
        (". - b", "1 a c"),
        ("1 + (1 + a|b)", "1"),
    ],
)
def test_terms_expand_as_in_r(right, terms):
    formula = read_formula(f"y ~ {right}", ["y", "a", "b", "c"])
    assert [":".join(node.text for node in term) or "1" for term in formula.terms] == terms.split()


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("g", ["g[b]", "g[c]"]),
        ("C(g, ref='c')", ["C(g)[a]", "C(g)[b]"]),
        ("C(g, Treatment(reference='b'))", ["C(g)[a]", "C(g)[c]"]),
        ("relevel(g, ref=b)", ["g[a]", "g[c]"]),
        ("x*g", ["x", "g[b]", "g[c]", "x:g[b]", "x:g[c]"]),
        ("x:g", ["x:g[a]", "x:g[b]", "x:g[c]"]),
        ("`dose mg` + I( x**2 )", ["dose mg", "I(x^2)"]),
        ("cut(x, c(4, 8))", ["cut(x)[4 to <8]", "cut(x)[>=8]"]),
    ],
)
def test_columns_are_named_for_their_levels(right, names):
    assert build(f"y ~ {right}").fixed.names == ["Intercept", *names]


def test_arithmetic_keeps_the_usual_precedence():
    x = np.array(DATA["x"])
    columns = in_units(build("y ~ I(-x^2 + 6/x*2 - 1) + I(x >= 4) + I(g == 'b')"))
    expected = [-(x**2) + 6 / x * 2 - 1, x >= 4, np.array(DATA["g"]) == "b"]
    assert pytest.approx(np.array(expected)) == columns[:, 1:].T


def test_new_rows_are_encoded_with_what_the_fitted_rows_taught():
    regression = build("y ~ g + scale(x) + poly(`dose mg`, 2) + ns(x, 2) + bs(x) + cut(x, c(4))")
    few = {name: values[4:6] for name, values in DATA.items()}
    copy = pickle.loads(pickle.dumps(regression))
    assert in_units(copy, few) == pytest.approx(in_units(regression)[4:6])


def test_a_natural_spline_goes_on_straight():
    far = in_units(build("y ~ ns(x, df=3)"), {"x": [9.5, 20, 30.5]})
    assert far[1] == pytest.approx((far[0] + far[2]) / 2)


def test_an_unseen_level_is_named_with_its_row():
    with pytest.raises(DataError, match=r"row 2: g is 'z'.*a, b, c"):
        in_units(build("y ~ g"), {"g": ["a", "z"]})


@pytest.mark.parametrize(
    "call",
    [
        "open('{}', 'w')",
        "I(open('{}', 'w'))",
        "log(__import__('{}'))",
        "np.save('{}', x)",
        "offset(eval('{}'))",
        "(1|exec('{}'))",
    ],
)
def test_only_listed_transforms_can_be_called(call, tmp_path):
    with pytest.raises(ModelError, match=r"cannot call .* It can call abs, as\.factor"):
        build("y ~ " + call.format(tmp_path / "made"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("y = x", ModelError, "has no '~'"),
        ("y ~ x +", ModelError, "ends too early"),
        ("y ~ dose mg", ModelError, r"y ~ dose mg\n {11}\^"),
        ("y ~ x^2", ModelError, r"write I\(x\^2\)"),
        ("y ~ . - X", ModelError, "removes X"),
        ("y ~ 2*x", ModelError, "use I"),
        ("y ~ y + x", ModelError, "both sides"),
        ("y ~ s:offset(x)", ModelError, "on its own"),
        ("y ~ log(s)", DataError, r"row 4: log\(s\) is undefined"),
        ("y ~ log(x, 2)", ModelError, r"Write log\(x\)"),
        ("y ~ C(g, ref='d')", DataError, "no level"),
        ("y ~ poly(s, 2)", ModelError, "distinct values"),
        ("y ~ age", DataError, "no column"),
        ("y ~ (1|g) + (x|g)", ModelError, "varies Intercept by g twice"),
        ("prop(`dose mg`, s) ~ x", DataError, "3 events among 0"),
        ("y/x ~ s", ModelError, r"prop\(events, total\)"),
        ("y ~ " + "(" * 100 + "x" + ")" * 100, LimitError, "nested"),
        ("y ~ " + "*".join(f"x{i}" for i in range(40)), LimitError, "terms"),
    ],
)
def test_mistakes_are_explained(text, error, message):
    with pytest.raises(error, match=message):
        build(text)


PIECES = [*"xgs+-*/:^(),|=01.", "C(", "I(", "ns(", "poly(", "cut(", "c(", "2", "'a'", "ref=", "=="]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_any_text_gives_a_design_or_one_of_our_errors(pieces):
    with suppress(LikelierError):
        assert np.isfinite(build("y ~ " + " ".join(pieces)).likelihood.x).all()
