"""A command's help, with its many options under headings."""

from collections.abc import Collection

import click

FEWEST_GROUPED = 10
OWN = "Options"


class GroupedCommand(click.Command):
    @classmethod
    def of(cls, command: click.Command) -> "GroupedCommand":
        return cls(
            command.name, command.context_settings, command.callback, command.params, command.help
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        records = {o.name or "": record for o in options if (record := o.get_help_record(ctx))}
        shared = _shared_groups(records) if len(records) >= FEWEST_GROUPED else {}
        groups: dict[str, list[tuple[str, str]]] = {heading: [] for heading in (OWN, *shared)}
        for name, record in records.items():
            groups[next((h for h, members in shared.items() if name in members), OWN)].append(
                record
            )
        for heading, members in groups.items():
            if members:
                with formatter.section(heading):
                    formatter.write_dl(members)


def _shared_groups(names: Collection[str]) -> dict[str, Collection[str]]:
    """The keywords under each heading, in the order shown. The first match takes an option."""
    # Imported late, so that `likelier --help` loads no analysis.
    from likelier.analyses.batches import WorkerOptions
    from likelier.data.options import TableOptions
    from likelier.results.outputs import OutputOptions

    priors = {name for name in names if name.startswith(("prior_", "design_"))}
    return {
        "Questions": ("event_is", "level", "threshold", "rope"),
        "Priors": priors - {"prior_odds"} | {"sensitivity", "planned_odds_ratio"},
        "Tests and decisions": ("test", "test_prior", "alternative", "prior_odds", "loss"),
        "Case-control studies": ("case_control", "prevalence"),
        "Sampling": ("draws", "chains", "threads", "seed", "adapt", "burn_in", "thin"),
        "Output": ("json", *OutputOptions.__annotations__),
        "Reading the file": TableOptions.__annotations__,
        "Many outcomes": WorkerOptions.__annotations__,
    }
