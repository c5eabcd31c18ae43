"""The report of a trial's statistics, with all the other files that go with it."""

from collections.abc import Iterator

import pandas as pd

from skinoct import columns
from skinoct.report.figures.style import styled
from skinoct.report.figures.trial import correlation_figure, course_figure, difference_figure, residual_figure
from skinoct.report.figures.trial_profiles import mean_profiles, profile_figures
from skinoct.report.pages import trial_tables
from skinoct.report.pages.builder import MOST_PLOTS, Picture, Section, page
from skinoct.report.pages.figure_set import FigureSet
from skinoct.stats import wording
from skinoct.stats.cautions import cautions
from skinoct.stats.endpoint import Endpoint
from skinoct.stats.methods_text import statistics_paragraph
from skinoct.stats.plan_file import PLAN_FILE, plan_text
from skinoct.stats.trial import Trial
from skinoct.tables.writing import Content

REPORT, METHODS = "report.html", "methods.txt"


@styled
def trial_files(trial: Trial, profiles: pd.DataFrame | None = None) -> dict[str, Content]:
    """Each file's content by its relative name. Those that end in .csv are tables, for `write_table`."""
    figures, tables, methods = FigureSet(), dict(trial.tables), statistics_paragraph(trial)
    sections = [
        Section(
            "The design, as it was understood",
            "The table gives the number of subjects with a value, by arm and visit.",
            table=tables["design"],
            notes=[" ".join(wording.design_sentences(trial.design))],
        )
    ]
    for endpoint in trial.endpoints.values():
        sections += _results(trial, endpoint, figures)
    if profiles is not None and len(profiles) and not trial.plan.outlines:
        means = mean_profiles(profiles, trial)
        tables["profiles"] = means.rename(columns={"part": "site"})
        plots = [figures.add(name, figure) for name, figure in profile_figures(means, trial).items()]
        sections.append(Section("Depth profiles", "Means of subjects, each of whose scans were averaged first.", plots))
    for endpoint in trial.endpoints.values():
        sections += _counting(trial, endpoint)
    sections.append(Section("Methods", notes=[methods]))

    first, *others = (wording.answers(trial, measure) for measure in trial.endpoints)
    notes = [*(sentence for own in others for sentence in own)]
    texts = {
        REPORT: page("Statistics", notes, sections, first, cautions(trial)),
        METHODS: methods + "\n",
        PLAN_FILE: plan_text(trial.plan),
    }
    return {**{f"{name}.csv": table for name, table in tables.items()}, **figures.files, **texts}


def _of(trial: Trial, table: str, endpoint: Endpoint) -> pd.DataFrame:
    rows = trial.tables[table]
    rows = rows[rows["measure"] == endpoint.measure].drop(columns=["measure", "scale"], errors="ignore")
    return rows if trial.plan.by or "site" not in rows else rows.assign(site="")


def _results(trial: Trial, endpoint: Endpoint, figures: FigureSet) -> Iterator[Section]:
    name, unit = wording.name_and_unit(endpoint.label)
    plan, compared = trial.plan, endpoint.cells[endpoint.cells["follow_up"]].dropna(subset=endpoint.of)
    contrast = "Ratio" if endpoint.is_log else "Difference"
    gap_unit, mean = ("", "Geometric mean") if endpoint.is_log else (unit, "Mean")
    parts = sorted(set(compared["part"]))[:MOST_PLOTS]

    def named(kind: str, part: str) -> str:
        return "-".join(filter(None, (endpoint.column, kind, part if plan.by else "")))

    def courses(of: str) -> list[Picture]:
        return [figures.add(named(f"{of}s", part), course_figure(endpoint, part, of)) for part in parts]

    differences, residuals = [], []
    for part, rows in trial.differences[trial.differences["measure"] == endpoint.measure].groupby("site"):
        comparisons = [each for each in trial.comparisons[endpoint.measure] if each.part == part and each.effects]
        differences.append(figures.add(named("differences", str(part)), difference_figure(endpoint, comparisons, rows)))
        if fitted := [comparison for comparison in comparisons if comparison.fitted.notna().any(axis=None)]:
            residuals.append(figures.add(named("residuals", str(part)), residual_figure(endpoint, fitted)))
    own_points = f" Small points are subjects' own {contrast.lower()}s." if trial.differences["paired"].any() else ""
    percent = f" The percentage is of the mean {'baseline' if endpoint.of == 'change' else 'of the control'}."
    yield Section(
        f"{name}: the main analysis",
        f"Each arm {wording.versus(endpoint)} the control, with its 95% interval.{own_points} The primary test stands "
        f"alone, and the adjusted p of any other allows for all of those others.{'' if endpoint.is_log else percent}",
        differences,
        trial_tables.estimates(_of(trial, "estimates", endpoint), contrast, gap_unit),
    )
    yield Section(
        f"{name}: how well the model fits",
        "A residual is how far a subject lies from what the model expects. On the left they should form an even band. "
        "On the right they should follow the line. A fan or a curve suggests a log scale, and a lone point a slip.",
        residuals,
    )
    yield Section(
        f"{name}: the plain tests",
        "The same comparisons with nothing adjusted for, in the subjects who have that visit.",
        table=trial_tables.plain_tests(_of(trial, "differences", endpoint), contrast, gap_unit),
    )
    points = f"Small points are subjects, and large ones are their {mean.lower()}s with 95% intervals."
    if endpoint.of == "change":
        table = trial_tables.means(_of(trial, "changes", endpoint), mean, gap_unit)
        yield Section(f"{name}: {'fold ' * endpoint.is_log}change from baseline", points, courses("change"), table)
    table = trial_tables.means(_of(trial, "means", endpoint), mean, unit)
    yield Section(f"{name}: values", points, courses("value"), table)

    correlations = trial.tables["correlations"].query("measure == @endpoint.measure")
    yield Section(
        f"{name}: correlations",
        "Within subjects: whether the two rise and fall together in one person. Between subjects: of their means.",
        [
            figures.add(named(f"against_{other}", part), correlation_figure(endpoint, part, other))
            for part, other in dict.fromkeys(zip(correlations["site"], correlations["against"], strict=True))
        ],
        trial_tables.correlations(_of(trial, "correlations", endpoint)),
    )
    yield Section(
        f"{name}: repeatability",
        "ICC(1,1) over the sets of repeats. Two single scans that differ by less than the smallest detectable change "
        "may differ by chance alone.",
        table=trial_tables.repeatability(
            _of(trial, "repeatability", endpoint), "as a ratio" if endpoint.is_log else unit
        ),
    )


def _counting(trial: Trial, endpoint: Endpoint) -> Iterator[Section]:
    name, counted = wording.name_and_unit(endpoint.label)[0], _of(trial, "counted", endpoint)
    notes = [f"{(counted['visits'] > 0).sum()} of {wording.subjects_text(len(counted))} are in the analysis."]
    if trial.design.log.has_statuses and endpoint.column in columns.OWN:
        notes.append(wording.rule_sentence(trial.plan))
    yield Section(f"{name}: who was counted", table=trial_tables.not_counted(counted), notes=notes)
    yield Section(
        f"{name}: scans by arm and visit",
        "Missing is the number of the arm's areas that have no scan at that visit.",
        table=trial_tables.headed(_of(trial, "accounting", endpoint)),
    )
    yield Section(f"{name}: scans left out", table=trial_tables.headed(_of(trial, "left_out", endpoint)))
