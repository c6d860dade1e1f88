"""What `graph` can be asked."""

from collections.abc import Iterable
from typing import Annotated, Any

from likelier.core.options import amended, argument, option
from likelier.core.requests import Request
from likelier.core.spelling import mention
from likelier.core.values import TEXT, Input, Inputs, Kind
from likelier.data.options import TableOptions
from likelier.results.outputs import PlotOptions

_NODES = TEXT._replace(name="nodes", wanted="the names of nodes", metavar="X").several()


def _pair(given: Any) -> tuple[Any, Any]:
    if isinstance(given, str):
        raise TypeError
    first, second = given
    return ",".join(_NODES.read(first)), ",".join(_NODES.read(second))


Nodes = Annotated[Iterable[str] | None, _NODES]
Pair = Annotated[
    tuple[Iterable[str], Iterable[str]] | None, Kind("pair", _pair, "two nodes", "X Y")
]


class GraphRequest(Request, PlotOptions, TableOptions):
    name = "graph"
    examples = (
        "model.bug --data data.csv --blanket beta_0",
        '"A->B; B->C" --independent A C --given B',
        "diagram.txt --adjust smoking cancer --plot diagram.png",
    )

    source: Input = argument(
        "A model, dagitty's text, or edges such as A->B; B->C.",
        kw_only=False,
        metavar="MODEL_OR_EDGES",
    )
    data: Inputs = argument("The model's data.", kw_only=False, default=None, flag=True)
    where = amended(needs=("data",))
    parents: Nodes = option("What X depends on directly.")
    children: Nodes = option("What depends directly on X.")
    ancestors: Nodes = option("Everything that X depends on.")
    descendants: Nodes = option("Everything that depends on X.")
    non_descendants: Nodes = option("Everything that does not depend on X.")
    blanket: Nodes = option("The Markov blanket of X.")
    full_conditional: Nodes = option("X given all other nodes.")
    full_conditionals: bool = option("That of every unobserved variable.", False)
    factorise: bool = option("The joint density as a product.", False, aliases=("factorize",))
    local_markov: bool = option("What each node is independent of.", False)
    independent: Pair = option("Whether X and Y are independent.", words=2)
    adjust: Pair = option("What to adjust for, to find the effect of X on Y.", words=2)
    given: Nodes = option(
        f"The nodes known, for {mention('independent')}, or adjusted for, in {mention('adjust')}.",
        metavar="Z",
        spare=True,
    )
    unobserved: Nodes = option(
        f"The nodes that were not measured, for {mention('adjust')}.", metavar="U"
    )
    dot: bool = option("Print the graph for Graphviz, with plates.", False)
