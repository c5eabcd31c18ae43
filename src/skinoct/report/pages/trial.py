"""The report of a trial's statistics."""

import pandas as pd
from matplotlib.figure import Figure

from skinoct.report.figures.style import styled
from skinoct.report.pages.builder import MOST_PLOTS, Section, page
from skinoct.stats.design import ARM
from skinoct.stats.trial import Trial


@styled
def trial_page(trial: Trial, measure: str, rule: str) -> str:
    tables = trial.tables
    of = f"the change from {trial.visits[0]}" if len(tables["changes"]) else "the value"
    sections = [
        Section(
            "Differences",
            f"Each level less its reference, in {of}, with a 95% interval. The p-values are not corrected for the "
            "number of rows: name the endpoint beforehand.",
            [_forest(tables["differences"].head(40), measure)] if len(tables["differences"]) else [],
            tables["differences"],
        ),
        Section(
            "Change from baseline",
            "Means of subjects, with 95% intervals.",
            _courses(tables["changes"], trial.visits, f"Change in {measure}"),
            tables["changes"],
        ),
        Section(
            "Means",
            "Means of subjects, with 95% intervals.",
            _courses(tables["means"], trial.visits, measure),
            tables["means"],
        ),
        Section(
            "Mixed model",
            "By REML, with the subject as a random effect. A visit x treatment term is the difference in change. "
            "Its intervals are from the normal distribution, and so are narrow with few subjects.",
            table=tables["mixed_model"],
        ),
        Section(
            "Repeatability",
            "ICC(1,1) over the sets of repeats. Two single scans that differ by less than the smallest detectable "
            "change may differ by chance alone.",
            table=tables["repeatability"],
        ),
        Section(
            "Scans counted and left out",
            "Missing: sites that were scanned at another visit, with no scan listed at this one.",
            table=tables["accounting"],
        ),
    ]
    notes = [f"Repeats are averaged, and the subject is the unit. {rule}", *trial.notes]
    return page(f"Statistics of {measure}", notes, sections)


def _forest(differences: pd.DataFrame, measure: str) -> Figure:
    figure = Figure((8, 1.0 + 0.3 * len(differences)), layout="constrained")
    axes, places = figure.subplots(), range(len(differences))
    axes.errorbar(
        differences["difference"], places, xerr=differences["high"] - differences["difference"], fmt="o", capsize=3
    )
    labels = [
        ", ".join(
            filter(
                None,
                [
                    f"{row.level} \N{MINUS SIGN} {row.reference}",
                    str(row.site),
                    str(row.visit),
                    "" if row.within == "all" else str(row.within),
                ],
            )
        )
        for row in differences.itertuples()
    ]
    axes.axvline(0, color="0.6", linewidth=1)
    axes.set(
        yticks=places,
        yticklabels=[label[:70] for label in labels],
        ylim=(len(differences) - 0.5, -0.5),
        xlabel=f"Difference in {measure}",
    )
    return figure


def _courses(means: pd.DataFrame, visits: list[str], label: str) -> list[Figure]:
    figures = []
    for site, rows in list(means.groupby("site"))[:MOST_PLOTS] if len(means) else []:
        figure = Figure((5.2, 3), layout="constrained")
        axes, arms = figure.subplots(), list(rows.groupby(ARM))[:10]
        for index, (_, own) in enumerate(arms):
            places = own["visit"].astype(str).map(visits.index) + 0.06 * (index - (len(arms) - 1) / 2)
            axes.errorbar(places, own["mean"], own["high"] - own["mean"], fmt="o-", capsize=3)
        if len(arms) > 1:
            axes.legend(
                axes.containers, [", ".join(filter(None, map(str, arm)))[:40] for arm, _ in arms], frameon=False
            )
        axes.set_xticks(range(len(visits)), [visit[:20] for visit in visits], rotation=45 * (len(visits) > 5))
        axes.set(title=str(site)[:50], ylabel=label, xlim=(-0.5, len(visits) - 0.5))
        figures.append(figure)
    return figures
