"""Other names for the arms, levels, outcomes and headings of a chart."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass, replace
from difflib import get_close_matches
from typing import Any

from likelier.core.errors import OptionError
from likelier.core.options import either
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.results.charts import AGAINST, Axis, Digraph, Forest
from likelier.results.figure_options import renaming

# The fields of charts that hold words for a reader, and those that hold parts with such fields.
_WORDS = {"title", "label", "label_heading", "estimate_heading", "observed_heading", "sides"}
_WORDS |= {"columns", "columns_after", "parameters", "bias_domains", "footnote", "treatments"}
_PARTS = {"rows", "panels", "layers", "curves", "areas", "axis", "x", "y", "plates", "second"}
# A formula's term and the words that figures have for it are one name. Each of these rewrites
# something towards "race = 2 × lwt/10", which may have been C(race)[2]:I(lwt/10).
_REWRITINGS = (
    (AGAINST, ""),
    (r"(?<!\w)(?:c|factor|cut|i)\(([^()]+)\)", r"\1"),
    (r"(?<=[^\d\s]):(?=[^\d\s])", " × "),
    (r"\[([^][]+)\]", r" = \1"),
    (": ", " = "),
    (r" per (?=[\d.]+(?:$| ×))", "/"),
)
_BEFORE_A_LEVEL = re.compile(r"([\w.]+)\)?(?: = |\[|: (?:[^:]* \(against )?)$")


class Renamer:
    """Replaces whole words and phrases, in any case, wherever a chart shows them.

    One of the user's own `names` is replaced only as a whole, so that renaming the treatment
    leaves the outcome "Treatment failure" alone. A code such as 1 is replaced only where it is a
    name, never among the numbers, and only if it is the level of just one variable.
    """

    def __init__(self, labels: Iterable[str], names: Iterable[str]) -> None:
        self._asked: dict[str, tuple[str, str]] = {}
        for old, new in map(renaming, labels):
            if self._asked.setdefault(_key(old), (old, new))[1] != new:
                raise OptionError(f"{mention('label')} gives {old!r} two names. Give it one.")
        self._matched: set[str] = set()
        self._seen: dict[str, None] = {}
        self._variables: dict[str, dict[str, None]] = defaultdict(dict)
        typed = (_plain(old) for old, _ in self._asked.values())
        olds = [*typed, *(spelling for key in self._asked for spelling in _spellings(key))]
        kept = (name for name in map(_plain, names if olds else ()) if any(o in name for o in olds))
        longest_first = sorted({*kept, *olds}, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(_phrase, longest_first)), re.IGNORECASE)

    def chart(self, chart: Any) -> Any:
        if not self._asked:
            return chart
        renamed = self._part(self._graph(chart) if isinstance(chart, Digraph) else chart)
        self._refuse_ambiguous()
        if isinstance(chart, Forest) and chart.studies:
            rows = [replace(row, cells=list(map(self._cell, row.cells))) for row in renamed.rows]
            return replace(renamed, rows=rows)
        return renamed

    @staticmethod
    def refuse_idle(renamers: Sequence["Renamer"]) -> None:
        """Stop at a name that none of them has met."""
        matched = {key for each in renamers for key in each._matched}
        idle = [old for r in renamers for key, (old, _) in r._asked.items() if key not in matched]
        if not idle:
            return
        seen = list({text: None for each in renamers for text in each._seen})
        words = {word for text in seen for word in text.split()}
        close = get_close_matches(idle[0], sorted({*seen, *words}), n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise OptionError(
            f"{mention('label')}: nothing drawn is called {idle[0]!r}.{hint} Any of these, or "
            f"words within them, can be renamed: {listed(list(map(repr, seen)), 30)}.",
            candidates=seen,
        )

    def _refuse_ambiguous(self) -> None:
        for key, variables in self._variables.items():
            old, new = self._asked[key]
            if len(variables) > 1 and _key(new) != key:
                choices = [f"{variable} = {old}={new}" for variable in variables]
                raise OptionError(
                    f"{old!r} is a level of {either(list(variables), 'and')}. Say which is meant, "
                    f"as in {mention('label', choices[-1])}.",
                    candidates=choices,
                )

    def _graph(self, chart: Digraph) -> Digraph:
        new = {node.name: self._text(node.name) for node in chart.nodes}
        if len(set(new.values())) < len(new):
            raise OptionError(f"{mention('label')} gives two nodes one name. Give each its own.")

        def joined(edges: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
            return [(new[parent], new[child]) for parent, child in edges]

        return replace(
            chart,
            nodes=[replace(node, name=new[node.name]) for node in chart.nodes],
            edges=joined(chart.edges),
            causal_edges=joined(chart.causal_edges),
            biasing_edges=joined(chart.biasing_edges),
            plates=[replace(p, nodes=[new.get(n, n) for n in p.nodes]) for p in chart.plates],
        )

    def _part(self, part: Any) -> Any:
        if isinstance(part, list | tuple):
            return [self._part(each) for each in part]
        if not is_dataclass(part) or isinstance(part, type):
            return part
        own = {each.name: getattr(part, each.name) for each in fields(part)}
        if isinstance(part, Forest) and part.studies:
            del own["footnote"]  # which is prose, and holds no names
        changes = {name: self._texts(own[name]) for name in own if name in _WORDS and own[name]}
        changes |= {name: self._part(own[name]) for name in own if name in _PARTS}
        if isinstance(part, Axis):
            changes["categories"] = [self._category(part.label, each) for each in part.categories]
        return replace(part, **changes)

    def _texts(self, texts: str | Sequence[str]) -> Any:
        return self._text(texts) if isinstance(texts, str) else tuple(map(self._text, texts))

    def _category(self, variable: str, level: str) -> str:
        if _key(whole := f"{variable} = {level}") in self._asked:
            return self._text(whole)
        if _key(level) in self._asked:
            self._variables[_key(level)][variable] = None
        return self._text(level)

    def _cell(self, text: str) -> str:
        is_a_name = _key(text) in self._asked and any(map(str.isalpha, text))
        return self._text(text) if is_a_name else text

    def _text(self, text: str) -> str:
        self._seen[" ".join(text.split())] = None
        return self._pattern.sub(self._replacement, text)

    def _replacement(self, found: re.Match[str]) -> str:
        if (key := _key(found[0])) not in self._asked:
            return found[0]
        self._matched.add(key)
        if variable := _BEFORE_A_LEVEL.search(found.string[: found.start()]):
            self._variables[key][variable[1]] = None
        old, new = self._asked[key]
        # "control=placebo" heads a column with Placebo; a name such as rtPA stays as it is typed.
        is_capital = found[0][0].isupper() and old[0].islower() and new.split()[0].islower()
        return new[0].upper() + new[1:] if is_capital else new


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def _key(text: str) -> str:
    """The same for every way of writing one name."""
    key = _plain(text)
    for pattern, replacement in _REWRITINGS:
        key = re.sub(pattern, replacement, key)
    return key


def _spellings(key: str) -> list[str]:
    in_words = re.sub(r"/(?=[\d.]+(?:$| ×))", " per ", key.replace(" = ", ": "))
    variable, is_level, level = key.partition(" = ")
    names = (variable, f"c({variable})") if is_level else ()
    coded = [form for name in names for form in (f"{name} = {level}", f"{name}[{level}]")]
    return [key, in_words, *coded]


def _phrase(text: str) -> str:
    # A level's new name takes the place of what it is compared with, too.
    against = f"(?:{AGAINST})?"
    words = rf"{against}\s+×\s+".join(
        r"\s+".join(map(re.escape, part.split())) for part in text.split(" × ")
    )
    if any(map(str.isalpha, text)):
        return rf"(?<!\w){words}(?!\w|(?<=\d)[.,]\d){against * (': ' in text)}"
    return (
        rf"(?:^|(?<== )|(?<=\[)|(?<= vs )){words}(?=$|\]|[,.:;](?!\d)| vs | better\)|\n)"
        rf"|(?<=: ){words}(?= \(against )|(?<=\(against ){words}(?=\))"
    )
