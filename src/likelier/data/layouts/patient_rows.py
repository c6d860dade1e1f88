"""Tables with a row per patient, counted up by study and arm."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from likelier.core.arrays import Ints
from likelier.data.column import first_seen
from likelier.data.layouts import headers
from likelier.data.layouts.arm_rows import OTHER, choose_arms
from likelier.data.layouts.assembly import Assembly, Item, attempt
from likelier.data.layouts.crosstabs import refuse_frequencies
from likelier.data.layouts.roles import Roles, first_of, no_arm_column, with_descriptions
from likelier.data.options import several
from likelier.data.studies import StudyData
from likelier.data.table import Table


def read_patient_rows(table: Table, roles: Roles, options: Mapping[str, Any]) -> list[Item]:
    """An outcome for each response column, or for each value of the --outcome column."""
    responses = [table.find(name) for name in several(options["response"], table.columns)]
    arm = roles.get("arm") or first_of(table, headers.ARM, [*roles.values(), *responses])
    if arm:
        roles = roles | {"arm": arm}
    elif options.keys() & {"control", "treatment"}:
        raise no_arm_column(table)

    def build(job: tuple[Table, str], outcome: str) -> StudyData:
        part, response = job
        described = with_descriptions(part, roles | {"response": response}, row_per_study=False)
        if "subgroup" not in options:  # Among patients, that header is a trait of theirs.
            described.pop("subgroup", None)
        return _count(part, described, options, outcome)

    parts = table.split(roles["outcome"]) if "outcome" in roles else {"": table}
    jobs = {}
    for (label, part), response in product(parts.items(), responses):
        outcome = f"{label}: {response}" if label and len(responses) > 1 else label or response
        jobs[outcome] = part, response
    if len(jobs) == 1:
        return [build(job, outcome) for outcome, job in jobs.items()]
    return [attempt(build, job, outcome) for outcome, job in jobs.items()]


def _count(table: Table, roles: Roles, options: Mapping[str, Any], outcome: str) -> StudyData:
    missing = options.get("missing")
    known: dict[str, Any] = {"outcome": outcome}
    remarks = []
    covariates = several(options.get("covariates"), table.columns)
    needed = [roles[role] for role in ("response", "arm", "n") if role in roles]
    if "study" in roles and "" in table[roles["study"]].texts:
        needed.append(roles["study"])
    table = table.complete(needed + covariates, missing)
    sides = np.zeros(len(table), np.int64)
    if "arm" in roles:
        arms = choose_arms(table, roles["arm"], options)
        sides = arms.sides
        if arms.notes:
            table, sides = table.take(sides != OTHER).noted(*arms.notes), sides[sides != OTHER]
        known |= arms.names
        remarks.append(arms.remark)
    response = table.yes_no(roles["response"], options.get("event"))
    assembly = Assembly(table, roles, options, "a row per patient")
    rows = assembly.usable(np.arange(len(table)), [])
    study, firsts = _studies(assembly)
    assembly.check_alike(rows, firsts[study])

    width = 2 if "arm" in roles else 1
    cells = (study * width + sides) * 2 + response.values
    weights = table.counts(roles["n"]) if "n" in roles else None
    tally = np.bincount(cells, weights, minlength=len(firsts) * width * 2).reshape(-1, 2)
    if weights is None:
        refuse_frequencies(table, roles.values(), "--n", once_each=tally.max() == 1)
    events, n = tally[:, 1], tally.sum(axis=1)
    remarks.append(
        f"The event is {roles['response']} = {response.event}, "
        f"in {events.sum():,.0f} of {n.sum():,.0f} patients."
    )
    assembly.reading = replace(assembly.reading, remarks=tuple(remarks))
    counts = np.stack([events, n], axis=1).reshape(len(firsts), -1)
    known["event_name"] = f"{roles['response']} = {response.event}"
    return assembly.counted(firsts, counts, [], **known)


def _studies(assembly: Assembly) -> tuple[Ints, Ints]:
    """Each row's study, and each study's first row."""
    if "study" not in assembly.roles:
        return np.zeros(len(assembly.table), np.int64), np.zeros(1, np.int64)
    labels, study = first_seen(assembly.labels)
    assembly.check_studies(len(labels))
    return study, np.unique(study, return_index=True)[1]
