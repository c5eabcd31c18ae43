"""`skinoct stats`, `skinoct sample-size` and `skinoct agreement`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from skinoct.cli.options import group
from skinoct.errors import InputError

if TYPE_CHECKING:
    from skinoct.stats.design import Design
    from skinoct.stats.plan import Plan
    from skinoct.stats.questions import OpenQuestions
    from skinoct.study.results.folder import Results

Source = Annotated[
    Path, typer.Argument(metavar="DIR|TABLE", help="The folder that `skinoct measure` wrote, or any tidy table.")
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The folder to write, if not in the results or named after the table."),
]
PlanFile = Annotated[
    Path | None, typer.Option("--plan", metavar="FILE", help="A plan to follow, in place of the confirmed one.")
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Forget the confirmed plan, and start again.")]
Accept = Annotated[bool, typer.Option("--accept", help="Take the suggested answer to every open question.")]


def _one(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=meaning)


def _switch(meaning: str) -> Any:
    return typer.Option(help=meaning, show_default=False)


@group
def lines(
    measures: Annotated[
        list[str] | None,
        typer.Option("--measure", metavar="COLUMNS", help="The endpoints; epidermis_um unless given. May be repeated."),
    ] = None,
    labels: Annotated[
        list[str] | None, typer.Option("--label", metavar="COLUMN=TEXT", help="What figures call an endpoint.")
    ] = None,
    outlines: Annotated[list[str] | None, _one("LIST", "An outline to measure in, or two to compare.")] = None,
    log_scale: Annotated[list[str] | None, _one("COLUMNS", "Endpoints to analyse as ratios.")] = None,
    primary_measure: Annotated[str | None, _one("COLUMN", "The primary endpoint, if not the first.")] = None,
    primary_visit: Annotated[str | None, _one("VISIT", "The primary test's visit, if not the last.")] = None,
    primary_arm: Annotated[str | None, _one("NAME", "The primary test's arm, if not the first.")] = None,
    primary_level: Annotated[str | None, _one("NAME", "Its level of --by, if not the first.")] = None,
    subject: Annotated[str | None, _one("COLUMN", "Names the person.")] = None,
    numbered_within: Annotated[str | None, _one("COLUMN", "Subjects are numbered anew in each of its levels.")] = None,
    visit: Annotated[str | None, _one("COLUMN|none", "Names the visit.")] = None,
    visits: Annotated[list[str] | None, _one("LIST", "The visits in order.")] = None,
    baseline: Annotated[str | None, _one("VISIT|none", "The visit that changes are from.")] = None,
    treatment: Annotated[str | None, _one("COLUMN|none", "Names the arms to compare.")] = None,
    arms: Annotated[list[str] | None, _one("LIST", "The arms.")] = None,
    control: Annotated[str | None, _one("NAME", "The arm to compare with.")] = None,
    off_treatment: Annotated[list[str] | None, _one("LIST", "Labels that name no arm.")] = None,
    off_visits: Annotated[list[str] | None, _one("LIST", "Visits whose labels do not tell the arms apart.")] = None,
    area: Annotated[list[str] | None, _one("COLUMNS", "Tell a subject's treated areas apart.")] = None,
    by: Annotated[str | None, _one("COLUMN|none", "Analyse each of its levels separately.")] = None,
    group: Annotated[str | None, _one("COLUMN|none", "A second factor, for the plain tables.")] = None,
    strata: Annotated[list[str] | None, _one("COLUMNS", "Categories to adjust for, such as the centre.")] = None,
    covariates: Annotated[list[str] | None, _one("COLUMNS", "Others to adjust for, such as age.")] = None,
    correlate: Annotated[list[str] | None, _one("COLUMNS", "Numbers to correlate with each endpoint.")] = None,
    repeat: Annotated[str | None, _one("COLUMN|none", "Numbers the scans of one area at one visit.")] = None,
    crossover: Annotated[bool | None, _switch("Areas change arms by design, or else stay in their first.")] = None,
    period: Annotated[str | None, _one("COLUMN", "A crossover's periods, if each has the same visits.")] = None,
    adjust_for_baseline: Annotated[bool | None, _switch("Adjust if the arms were randomised.")] = None,
    unequal_variances: Annotated[bool | None, _switch("Give arms of different subjects their own variances.")] = None,
    statuses: Annotated[
        list[str] | None,
        typer.Option("--status", metavar="LIST", help="Of the scans that count; ok,flagged unless given."),
    ] = None,
    min_coverage: Annotated[
        float | None, typer.Option(min=0, max=1, help="The least coverage of a scan that counts; 0.5 unless given.")
    ] = None,
    leave_out: Annotated[list[str] | None, _one("COLUMN[=LIST]", "Leave out the scans marked so, as qc=fail.")] = None,
    leave_out_subject: Annotated[list[str] | None, _one("COLUMN[=LIST]", "Leave out the subjects marked so.")] = None,
    reason: Annotated[str | None, _one("COLUMN", "Says why they were left out.")] = None,
    rename: Annotated[list[str] | None, _one("COLUMN:TYPED=MEANT", "Read one label as another.")] = None,
    known: Annotated[list[str] | None, _one("COLUMN=LIST", "Confirm labels as they stand.")] = None,
) -> Plan:
    given = dict(locals())
    from skinoct.stats.plan_options import plan_from_options

    return plan_from_options(given)


def _opened(source: Path) -> Results | Path:
    from skinoct.study.results.publishing import refreshed

    return refreshed(source) if source.is_dir() else source


def _stated(source: Results | Path, given: Plan, plan_file: Path | None, fresh: bool, out: Path | None) -> Plan:
    from skinoct.stats.plan_file import read_plan
    from skinoct.workflows.stats import added_to, last_plan

    if plan_file:
        return read_plan(plan_file).updated(**given.stated())
    if fresh:
        return given
    if (confirmed := last_plan(source, out)).stated():
        typer.echo("The confirmed plan is followed, with any options that you gave. --fresh forgets it.")
    return added_to(confirmed, given)


def _shown_design(source: Results | Path, plan: Plan, accept: bool) -> Design:
    from skinoct.stats.questions import OpenQuestions
    from skinoct.stats.wording import design_sentences
    from skinoct.workflows.stats import draft_plan

    draft = draft_plan(source, plan)
    try:
        design = draft.settled(accept)
    except OpenQuestions as error:
        raise _listed(error) from None
    for question in draft.questions:
        typer.echo(f"{question.text} Accepted: {question.chosen.text}.")
    typer.echo("\n".join([*design_sentences(design), "", design.table.to_string(index_names=False), ""]))
    return design


def _listed(error: OpenQuestions) -> InputError:
    """Print the questions, and return the one line that the command ends with."""
    typer.echo(error.listing, err=True)
    return InputError(error.summary)


def stats(
    source: Source,
    out: Out = None,
    plan_file: PlanFile = None,
    fresh: Fresh = False,
    accept: Accept = False,
    design_only: Annotated[
        bool, typer.Option("--design-only", help="Show the design, and stop. With --accept, confirm its plan.")
    ] = False,
    given: Plan = lines,
) -> None:
    """Compare a trial's arms. What the log leaves open is asked once, and the answers are kept in plan.toml."""
    from skinoct.stats import wording
    from skinoct.stats.cautions import cautions
    from skinoct.stats.counting import COUNTED
    from skinoct.stats.trial import Trial
    from skinoct.study.layout import REPORT
    from skinoct.workflows.stats import confirm, write_trial

    found = _opened(source)
    design = _shown_design(found, _stated(found, given, plan_file, fresh, out), accept)
    if design_only:
        if accept:
            typer.echo(f"The plan is confirmed, in {confirm(design.plan, found, out)}")
        return
    trial = Trial(design)
    folder = write_trial(trial, found, out)
    if design.log.has_statuses:
        typer.echo(wording.rule_sentence(trial.plan))
    for measure, endpoint in trial.endpoints.items():
        counted = endpoint.scans["outcome"] == COUNTED
        typer.echo(f"{endpoint.label}: {counted.sum()} of {len(counted)} rows count.")
        for sentence in (*wording.answers(trial, measure), *wording.plain_answers(trial, measure)):
            typer.echo(f"  {sentence}")
    for caution in cautions(trial):
        typer.echo(f"Caution: {caution}")
    typer.echo(f"Tables and plan: {folder}\nReport: {(folder / REPORT).absolute()}")


def sample_size(
    source: Source,
    difference: Annotated[float, typer.Option(help="The smallest that matters, in the endpoint's unit or as a ratio.")],
    power: Annotated[float, typer.Option(help="The chance of detecting it.")] = 0.8,
    alpha: Annotated[float, typer.Option(help="The level of the two-sided test.")] = 0.05,
    dropout: Annotated[float, typer.Option(help="The share of subjects who will drop out.")] = 0.0,
    two_arms: Annotated[bool, typer.Option("--two-arms", help="Plan two arms from a pilot of one.")] = False,
    plan_file: PlanFile = None,
    fresh: Fresh = False,
    accept: Accept = False,
    given: Plan = lines,
) -> None:
    """Find the subjects that a trial's primary test needs, from a pilot's scatter. It takes the options of `stats`."""
    from skinoct.stats.sample_size import sample_size as subjects_needed
    from skinoct.stats.trial import Trial
    from skinoct.stats.wording import sample_size_sentences

    found = _opened(source)
    pilot = Trial(_shown_design(found, _stated(found, given, plan_file, fresh, None), accept))
    needed = subjects_needed(pilot, difference, power, alpha, dropout, two_arms)
    typer.echo(f"For {power:.0%} power at a two-sided level of {alpha:g}, with {dropout:.0%} dropping out:")
    typer.echo("\n".join(sample_size_sentences(pilot, needed)))


def agreement(
    source: Source,
    measure: Annotated[str, _one("COLUMN", "What was read.")] = "epidermis_um",
    against: Annotated[
        list[str] | None, _one("COLUMN", "A value from the log to compare with. May be repeated.")
    ] = None,
    scan: Annotated[str, _one("COLUMN", "In a table, names what was read.")] = "scan",
    rater: Annotated[str, _one("COLUMN", "In a table, names who read it.")] = "rater",
    subject: Annotated[str | None, _one("COLUMN|none", "Names the person, if the plan or a heading does not.")] = None,
    outline: Annotated[str | None, _one("NAME", "Compare the readings within this outline.")] = None,
    accept: Accept = False,
    out: Out = None,
) -> None:
    """Give the ICC and the limits of agreement, or kappa: between raters, the model and the log."""
    from skinoct.report.pages.agreement import agreement_sentences
    from skinoct.stats.questions import OpenQuestions
    from skinoct.study.layout import REPORT
    from skinoct.workflows.agreement import analyse_agreement, write_agreement

    found = _opened(source)
    try:
        result = analyse_agreement(found, measure, against or (), scan, rater, subject, accept, outline)
    except OpenQuestions as error:
        raise _listed(error) from None
    folder = write_agreement(result, found, out)
    typer.echo("\n".join([*agreement_sentences(result), *result.cautions]))
    typer.echo(f"Tables: {folder}\nReport: {(folder / REPORT).absolute()}")


COMMANDS = (stats, sample_size, agreement)
