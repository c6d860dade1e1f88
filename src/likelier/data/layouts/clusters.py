"""Cluster-randomised trials, allowed for by their design effect (Cochrane Handbook, 23.1.4).

With an intra-class correlation ρ and M patients in an average cluster, a trial says as much as an
individually randomised one that is smaller by the factor 1 + (M − 1)ρ.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import DataError, OptionError
from likelier.core.notes import Note
from likelier.core.options import Range
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.cells import TRUTHS, name_key, quoted, readings, text_of, word_key
from likelier.data.layouts.count_columns import Findings
from likelier.data.options import StudyOptions
from likelier.data.table import DataTable


class _Quantity(NamedTuple):
    name: str
    headers: re.Pattern[str]
    allowed: Range
    remedy: str


_QUANTITIES = {
    "icc": _Quantity(
        "intra-class correlation",
        re.compile(
            r"(assumed|estimated)?(icc|intra(class|cluster)corr(elation)?(coefficient)?)(icc)?"
        ),
        Range(0, 1),
        "is not between 0 and 1; write 2% as 0.02, and a negative estimate as 0",
    ),
    "cluster_size": _Quantity(
        "mean cluster size",
        re.compile(r"(mean|average|avg|ave?)?(clustersize|clustsize|sizeofclusters?)(mean|m)?"),
        Range(1),
        "is below 1; give the mean number of patients in a cluster",
    ),
    "cluster_design_effect": _Quantity(
        "design effect",
        re.compile(r"designeffect|deff"),
        Range(1),
        "is below 1; a design effect is 1 + (mean cluster size − 1) × intra-class correlation",
    ),
}
CLUSTER_OPTIONS = frozenset({*_QUANTITIES, "effective_counts"})
_OF_CLUSTERS = re.compile(r"cluster|^icc$")
_SAYS_CLUSTER = re.compile(r"(?<!non)(?<!not)cluster|^crc?t$")
_DESIGNS = re.compile(r"design|randomi[sz]|type$|^unit")


def cluster_columns(table: DataTable, options: StudyOptions) -> list[str]:
    """Those that the options name, and those with the usual headers."""
    named = {
        text_of(given) for role in _QUANTITIES if (given := getattr(options, role)) is not None
    }
    patterns = [quantity.headers for quantity in _QUANTITIES.values()]
    usual = [x for x in table.names if any(each.fullmatch(name_key(x)) for each in patterns)]
    return [*usual, *(name for name in named if name in table)]


def regression_notes(table: DataTable, used: Iterable[str]) -> list[Note]:
    """For a regression with no group effects, whose table has unused columns about clusters."""
    taken = set(map(table.find, used))
    names = cluster_columns(table, StudyOptions())
    names = [quoted(x) for x in names if x not in taken and not table[x].missing.all()]
    message = (
        f"No allowance was made for clusters, although the table has {listed(names)}. If whole "
        "clusters were randomised or sampled, add their column to the formula, as in (1|village)."
    )
    return [Note("clusters-ignored", message)] if names else []


class Clusters:
    """Each row's design effect, which is NaN where it gives none.

    `roles` are the columns that were used. Faults in them go to the `findings`.
    """

    def __init__(
        self, table: DataTable, options: StudyOptions, taken: Iterable[str], findings: Findings
    ) -> None:
        self._table, self._options, self._findings = table, options, findings
        self._free = [name for name in table.names if name not in set(taken)]
        self.roles: dict[str, str] = {}
        self.design_effects = np.full(len(table), np.nan)
        self._sizes = np.full(len(table), np.nan)
        if options.effective_counts:
            return
        is_named = options.has("icc") or options.has("cluster_size")
        if not is_named and (given := self._read("cluster_design_effect")) is not None:
            self.design_effects = given
        if not options.has("cluster_design_effect"):
            found = self._from_correlation()
            self.design_effects = np.where(
                np.isnan(self.design_effects), found, self.design_effects
            )

    @property
    def applies(self) -> Bools:
        return self.design_effects > 1

    def gather(self, rows: Ints, leaders: Ints) -> None:
        """Give each study's leader the mean of what its rows give."""
        given = ~np.isnan(self.design_effects[rows])
        sums = np.bincount(leaders[given], self.design_effects[rows[given]])
        numbers = np.bincount(leaders[given])
        studies = np.flatnonzero(numbers)
        self.design_effects[studies] = sums[studies] / numbers[studies]

    def check_sizes(self, rows: Ints, patients: Floats) -> None:
        """A cluster larger than its trial is some other figure, such as a town's population."""
        faults = {
            int(row): f"a mean cluster size of {size:g} is more than the {n:g} patients in all"
            for row, size, n in zip(rows, self._sizes[rows], patients, strict=True)
            if size > n > 0
        }
        if faults:
            remedy = "Give the number of patients analysed, divided by the number of clusters."
            raise self._table.error(faults, remedy=remedy)

    def unadjusted_notes(self, rows: Ints, labels: Sequence[str], effective: Bools) -> list[Note]:
        """For studies that the table seems to mark as cluster trials, with no design effect."""
        if not self._marks:
            return []
        is_open = np.isnan(self.design_effects[rows]) & ~effective[rows]
        signs = {name: marked[rows] & is_open for name, marked in self._marks.items()}
        if not (names := [quoted(name) for name, marked in signs.items() if marked.any()]):
            return []
        places = np.flatnonzero(np.logical_or.reduce(list(signs.values()))).tolist()
        message = (
            f"No allowance was made for clusters, although {listed(names)} may show them in "
            f"{listed([labels[i] for i in places], 6, '; ')}. If whole clusters were randomised, "
            f"the intervals are too narrow: give {mention('icc')} and {mention('cluster_size')}, "
            f"or {mention('effective_counts', True)} if the figures allow for that already."
        )
        return [Note("clusters-ignored", message, caution="clusters not allowed for")]

    def estimate_notes(self, rows: Ints) -> list[Note]:
        """Settle that these rows need no adjustment, as a published estimate has usually had it."""
        marks = (marked[rows] for marked in self._marks.values())
        is_cluster = np.logical_or.reduce([self.design_effects[rows] > 1, *marks])
        self.design_effects[rows] = 1.0
        if not len(rows := rows[is_cluster]):
            return []
        message = (
            f"A cluster trial's estimate ({self._table.row_list(rows)}) was taken to allow for its "
            "clusters already. If it does not, give the trial's counts, or multiply the standard "
            "error by the square root of the design effect."
        )
        return [Note("clusters-in-estimate", message)]

    @cached_property
    def _marks(self) -> dict[str, Bools]:
        """By unused column, the rows that it calls cluster trials."""
        names = [] if self._options.effective_counts else self._free
        marks = {name: self._marked(name) for name in names if name not in self.roles.values()}
        return {name: rows for name, rows in marks.items() if rows.any()}

    def _marked(self, name: str) -> Bools:
        column, key = self._table[name], name_key(name)
        if _OF_CLUSTERS.search(key):
            return ~column.missing & column.where(
                lambda x: TRUTHS.get(word_key(x), "indiv" not in x.lower())
            )
        if _DESIGNS.search(key):
            return column.where(lambda text: bool(_SAYS_CLUSTER.search(name_key(text))))
        return np.zeros(len(column), bool)

    def _from_correlation(self) -> Floats:
        icc, size = self._read("icc"), self._read("cluster_size")
        none = np.full(len(self._table), np.nan)
        if icc is None and size is None:
            return none
        values = {
            "icc": none if icc is None else icc,
            "cluster_size": none if size is None else size,
        }
        self._sizes = values["cluster_size"]
        # Either of these leaves nothing to allow for, whatever the other is.
        is_plain = (values["icc"] == 0) | (values["cluster_size"] == 1)
        for role, other in (("icc", "cluster_size"), ("cluster_size", "icc")):
            lacks = ~np.isnan(values[role]) & np.isnan(values[other]) & ~is_plain
            lacks &= np.isnan(self.design_effects)
            own, wanted = _QUANTITIES[role].name, _QUANTITIES[other].name
            if role in self.roles:
                self._findings.object_where(
                    lacks & ~np.isin(np.arange(len(none)), list(self._findings.faults)),
                    f"{quoted(self.roles[role])} marks a cluster trial, whose {wanted} is needed "
                    f"too. Fill it in, or give {mention(other)} a column or one value; or, if the "
                    f"figures allow for clusters already, give {mention('effective_counts', True)}",
                )
            elif other not in self.roles and lacks.any():
                raise OptionError(f"Beside the {own}, give the {wanted} with {mention(other)}.")
        return np.where(is_plain, 1.0, 1 + (values["cluster_size"] - 1) * values["icc"])

    def _read(self, role: str) -> Floats | None:
        """From the option's column or value, or else from a column with the usual header."""
        table, quantity, given = self._table, _QUANTITIES[role], getattr(self._options, role)
        name = self._usual_column(role) if given is None else text_of(given)
        if name is None:
            return None
        if found := readings(name):
            if not quantity.allowed.holds(value := min(found.values(), key=abs)):
                raise OptionError(f"{mention(role, given)} {quantity.remedy}.")
            return np.full(len(table), value)
        if name not in table:
            raise DataError(
                f"{mention(role, given)} is neither a number nor a column of {table.source}. "
                f"{table.column_list()}",
                candidates=table.names,
            )
        self.roles[role] = name = table.find(name)
        values = self._findings.admit(name, table[name].numbers, required=False)
        wrong = (values < quantity.allowed.low) | (values > quantity.allowed.high)
        for row in np.flatnonzero(wrong).tolist():
            self._findings.object_to(row, f"in {quoted(name)}, {values[row]:g} {quantity.remedy}")
        return np.where(wrong, np.nan, values)

    def _usual_column(self, role: str) -> str | None:
        names = [x for x in self._free if _QUANTITIES[role].headers.fullmatch(name_key(x))]
        if len(names) > 1:
            raise DataError(
                f"{self._table.source}: {' and '.join(map(quoted, names))} could each be the "
                f"{_QUANTITIES[role].name}. Name one with {mention(role)}.",
                candidates=names,
            )
        if role == "icc" and names and not self._options.has("cluster_size"):
            # ICC is also a cancer and a stain, which patients have or have not.
            column = self._table[names[0]]
            is_trait = not column.missing.any() and not (column.numbers.values % 1 > 0).any()
            if is_trait and not self._usual_column("cluster_size"):
                self._free.remove(names[0])
                return None
        return names[0] if names else None
