"""`skinoct stats`."""

from typing import Annotated

import typer

from skinoct.cli import options
from skinoct.cli.output import counted
from skinoct.errors import InputError

COUNTABLE = ("ok", "flagged", "not_measurable")


def stats(
    folder: options.Results,
    measure: Annotated[str, typer.Option(metavar="COLUMN", help="A column of measurements.csv.")] = "epidermis_um",
    baseline: Annotated[str | None, typer.Option(metavar="VISIT", help="The visit that changes are from.")] = None,
    control: Annotated[str | None, typer.Option(metavar="NAME", help="The treatment or group to compare with.")] = None,
    status: Annotated[str, typer.Option(metavar="LIST", help="The statuses of the scans that count.")] = "ok,flagged",
    min_coverage: Annotated[float, typer.Option(min=0, max=1, help="The least coverage of a scan that counts.")] = 0.5,
) -> None:
    """Compare visits, treatments and groups, by subject."""
    if not (statuses := options.listed(status.lower())) or not set(statuses) <= set(COUNTABLE):
        raise InputError(f"--status {status}: list some of {','.join(COUNTABLE)}")
    from skinoct.stats.trial import Rule
    from skinoct.study.layout import REPORT
    from skinoct.workflows.stats import write_stats

    rule = Rule(tuple(statuses), min_coverage)
    trial, place = write_stats(folder, measure, rule, baseline, control)
    accounting = trial.tables["accounting"]
    typer.echo(f"{rule} {accounting['counted'].sum()} of {accounting['scans'].sum()} do.")
    for row in trial.tables["differences"].head(20).to_dict("records"):
        where = ", ".join(filter(None, (row["site"], row["visit"], "" if row["within"] == "all" else row["within"])))
        interval = f"95% interval {row['low']:.3g} to {row['high']:.3g}"
        typer.echo(
            f"{row['level']} less {row['reference']}, {row['of']} of {measure}{f' ({where})' if where else ''}: "
            f"{row['difference']:.3g}, {interval if row['low'] == row['low'] else 'no interval'}, "
            f"{counted(row['subjects'], 'subject')}, {row['test']}"
        )
    typer.echo("\n".join([*trial.notes, f"Tables: {place}", f"Report: {(place / REPORT).absolute()}"]))


COMMANDS = (stats,)
