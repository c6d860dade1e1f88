import pytest

from likelier.core.errors import LimitError, ModelError
from likelier.engine import limits
from likelier.engine.language.parser import parse
from likelier.engine.language.syntax import Call, Number, OperatorChain, Reference


def bracketed(expression):
    match expression:
        case Number(value):
            return f"{value:g}"
        case Reference(name, subscripts):
            inside = ",".join("" if part is None else bracketed(part) for part in subscripts)
            return f"{name}[{inside}]" if subscripts else name
        case Call(name, arguments):
            return f"{name}({','.join(map(bracketed, arguments))})"
        case OperatorChain(operators, (first, *rest)):
            tail = "".join(op + bracketed(part) for op, part in zip(operators, rest, strict=True))
            return f"({bracketed(first)}{tail})"


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("1:k-1", "(:(1,k)-1)"),
        ("-1:2", ":(-1,2)"),
        ("-2^2", "neg(^(2,2))"),
        ("2^-1", "^(2,-1)"),
        ("2^3**2", "^(2,^(3,2))"),
        ("a || b && c < d + e * f %*% g", "(a||(b&&<(c,(d+(e*(f%*%g))))))"),
        ("a\n -2", "(a-2)"),
        ("a < -1", "<(a,-1)"),
        ("M[, i, ] + v[]", "(M[,i,]+v[])"),
        ("T + I * c(t, 1.E-2, .5)", "(T+(I*c(t,0.01,0.5)))"),
        ("model.fit + data_2 + forward", "(model.fit+data_2+forward)"),
    ],
)
def test_operators_bind_as_in_jags(text, tree):
    assert bracketed(parse(f"model {{ x <- {text} }}").model[0].value) == tree


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffmodel {\r\n  x <- 1\r\n}\r\n",
        "model {\r  # old line ends\r  x = 1\r}",
        "model { /* # */ x <- 1;; }; # no newline",
        "model;\n{\u00a0x <- 1 # “quoted” τ /* \n}",
    ],
)
def test_harmless_differences_in_the_text_are_accepted(text):
    (statement,) = parse(text).model
    assert (statement.target.name, statement.value.value) == ("x", 1)


def test_a_link_becomes_its_inverse():
    assert bracketed(parse("model { cloglog(p[i]) <- a }").model[0].value) == "icloglog(a)"


def test_an_error_shows_the_file_the_line_and_a_caret():
    with pytest.raises(ModelError) as caught:
        parse("model {\r\n\tx <- 1\r\n\tThe priors are vague\r\n\ty ~ dnorm(0, 1)\r\n}", "m.bug")
    assert str(caught.value).splitlines() == [
        "m.bug, line 3: this line looks like prose, not part of the model",
        "    The priors are vague",
        "    ^^^^^^^^^^^^^^^^^^^^",
        "Put # in front of it to make it a comment.",
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "model {\nLikelihood\nfor (i in 1:2) { x[i] <- 1 } }",
            "line 2: this line looks like prose",
        ),
        ("model {\nx <- 1\nPriors:\ny ~ dnorm(0, 1) }", "line 3: this line looks like prose"),
        ("model { x <- a − 1 }", "type - again"),
        ("“model { x <- 1 }”", "no quotes"),
        ('text <- "model { x <- 1 }"', "no quotes or R round it"),
        ("model {\nx <- (1 + 2\ny <- 3 }", r"line 2: this \( is never closed"),
        ("model {\nfor (i in 1:2) { x[i] <- 1 }", "line 1: this { is never closed"),
        ("model { x <- 1 }}", "one } too many"),
        ("model { x <- 1 } list(N = 2)", "`data`"),
        ("model { x <- 1 } data { y <- 1 }", "goes before"),
        ("model { if (a > 1) { x <- 1 } }", "ifelse"),
        ("model { y ~ dnorm(mean = 0, 1) }", "by position"),
        ("model { y <- step(a<-1) }", "a < -1"),
        ("model { y <- x[1][2] }", r"x\[i, j\]"),
        ("model { y <- 2x + 1 }", "multiplication"),
        ("model { y <- 0 < x + 1 < 2 }", "&&"),
        ("model { y <- 1:2:9 }", "two ends"),
        ("model { y <- !x }", "x == 0"),
        ("model { lgoit(p) <- 1 }", "Did you mean logit"),
        ("model { log(y) ~ dnorm(0, 1) }", "only with <-"),
        ("model { data <- 1 }", "reserved"),
        ("model { x <- 1 /* }", "comment is never closed"),
        ("x ~ dnorm(0, 1)", "no model block"),
        ("", "no model block"),
        ("model { }", "empty"),
    ],
)
def test_a_mistake_gets_its_likely_fix(text, said):
    with pytest.raises(ModelError, match=said):
        parse(text)


def test_an_error_quotes_little_of_a_long_line_and_no_control_characters():
    with pytest.raises(ModelError) as caught:
        parse("model { x <- " + "1 + " * 5000 + "\x1b[2J }")
    assert len(str(caught.value)) < 500
    assert "\x1b" not in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "model { x <- " + "exp(" * 5000 + "1" + ")" * 5000 + " }",
        "model { " + "for (i in 1:1) { " * 500 + "x <- 1" + " }" * 501,
        "#" * (limits.MAX_MODEL_CHARACTERS + 1),
    ],
    ids=["calls", "loops", "length"],
)
def test_text_past_the_limits_is_refused(text):
    with pytest.raises(LimitError):
        parse(text)
