"""The agreement between readings, from a results folder or any tidy table."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from skinoct.errors import InputError
from skinoct.report.pages.agreement import agreement_files
from skinoct.stats.agreement import CHOICES, Agreement, agreement_of
from skinoct.stats.comparable import check_up_to_date
from skinoct.stats.log import HEADINGS, MARKS, Log, read_tidy
from skinoct.stats.plan import Plan
from skinoct.stats.plan_file import PLAN_FILE
from skinoct.stats.plan_options import NONE
from skinoct.stats.questions import OpenQuestions
from skinoct.study import layout
from skinoct.study.results.analyses import confirmed_plan
from skinoct.study.results.endpoints import outline_named
from skinoct.study.results.folder import Results
from skinoct.study.results.publishing import refreshed
from skinoct.study.state.raters import FIRST
from skinoct.tables.typed import plain_name
from skinoct.workflows.outputs import check_apart
from skinoct.workflows.stats_files import Source, default_out, opened, write_files


def analyse_agreement(
    table: Source,
    measure: str = "epidermis_um",
    against: str | Sequence[str] = (),
    scan: str = "scan",
    rater: str = "rater",
    subject: str | None = None,
    accept: bool = False,
    outline: str | None = None,
) -> Agreement:
    """ICC(2,1) and limits of agreement: between raters, against the model, and against numbers from the log.

    Shrout and Fleiss (1979), Psychol Bull 86:420; Bland and Altman (1999), Stat Methods Med Res 8:135.

    Parameters
    ----------
    table : Results, pandas.DataFrame, str or Path
        A study's results or their folder, or any table with a row for each scan and rater, or its file. The rater
        `automatic` is the model. A column `final` may say which reading of each scan is the final one.
    measure : str
        The column that was read. One of fixed choices gets kappa.
    against : list of str
        Columns with another value of the same quantity for each scan, such as the scanner's own thickness.
    scan, rater : str
        The columns that say what was read, and by whom.
    subject : str, optional
        The column that names the person, or "none". A study's confirmed plan says so too, as does that heading.
    accept : bool
        If it is open which column names the person, take the one that is suggested.
    outline : str, optional
        In a study, compare what each rater measured within their own outline of this name.

    Returns
    -------
    Agreement
        Its `table` has a row for each pair.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"epidermis_um": [80, 90, 99, 70], "scanner_um": [78, 86, 96, 67]})
    >>> skinoct.analyse_agreement(table, against="scanner_um").table[["icc", "bias", "sd"]].round(2)
        icc  bias    sd
    0  0.97   3.0  0.82
    """
    found, plan = opened(table), Plan()
    if isinstance(found, Results):
        plan = confirmed_plan(found.folder / layout.STATS)
        found = _counted_readings(found, measure, outline)
    elif outline:
        raise InputError("only a results folder has outlines")
    elif isinstance(found, Path):
        found = read_tidy(found, [measure])
    if subject is not None:
        plan = Plan(subject="" if subject.lower() == NONE else subject)
    compared = partial(
        agreement_of, found, measure, [against] if isinstance(against, str) else list(against), scan, rater
    )
    try:
        return compared(plan)
    except OpenQuestions as error:
        if not accept:
            raise
        return compared(plan.updated(**error.questions[0].chosen.lines))


def _counted_readings(results: Results, measure: str, outline: str | None) -> pd.DataFrame:
    """Leave out the readings of a copy, and of a scan that its rater or the final reading excluded."""
    scans, readings = results.table, results.outline_readings if outline else results.readings
    if outline:
        readings = readings[readings["outline"] == outline_named(results, outline)]
    if readings.empty:
        raise InputError(f"{results.folder}: {'no scan has that outline' if outline else 'no scan was measured'}")
    counted = scans[(scans["status"] != "excluded") & (scans["duplicate_of"] == "")]
    check_up_to_date(Log(counted[["scan", "flags"]]))
    # The ordinary review is one reading of the study, whoever had a hand in each scan.
    is_first = readings["rater"].str.endswith(FIRST)
    if readings["rater"][is_first].nunique() > 1:
        readings["rater"] = readings["rater"].mask(is_first, FIRST.strip(" ()"))
    readings.attrs[HEADINGS] = results.headings | {
        name: column.heading for name, column in results.mark_columns.items()
    }
    readings.attrs[MARKS] = list(results.mark_columns)
    readings.attrs[CHOICES] = {score.column.name: score.choices for score in results.marks.scores}.get(
        plain_name(measure), ()
    )
    return readings[readings["scan"].isin(counted["scan"]) & (readings["status"] != "excluded")]


def write_agreement(agreement: Agreement, source: Results | Path, out: Path | None = None) -> Path:
    """Write the tables, the figures and the report, and return their folder."""
    folder = out or default_out(source, layout.AGREEMENT)
    check_apart(folder, PLAN_FILE)
    write_files(folder, agreement_files(agreement), source, "agreement", {})
    if isinstance(source, Results):
        refreshed(source.folder, with_cautions=False)  # It takes away any mark that the last report was stale.
    return folder
