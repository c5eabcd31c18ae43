"""The analysis plan, the report of the statistics, the sample size, and that of the raters' agreement."""

import io
import zipfile
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Response
from fastapi.responses import HTMLResponse

from skinoct.app.routes.asked import AskedStudy
from skinoct.errors import InputError
from skinoct.outlines import EVERYTHING_ELSE
from skinoct.stats.plan import Plan
from skinoct.study import layout
from skinoct.study.results.analyses import confirmed_plan, stored_settings
from skinoct.study.results.folder import Product, Results
from skinoct.study.results.publishing import STALE, STALE_MARK, marked, state_of

# A report has its style and its pictures in it, and no code. Only the app's own page may frame it.
REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'; sandbox"
Lines = Annotated[dict[str, Any], Body()]
# The text of the answer that is chosen, by the text of its question.
Answers = Annotated[dict[str, str], Body()]
Number = Annotated[float, Body()]
Text = Annotated[str, Body()]

router = APIRouter()


def _measured(results: Results) -> Results:
    if not results.measured:
        raise InputError("no scan has been measured yet; add scans and a visit log on the Scans screen")
    return results


def _outlines(results: Results) -> list[str]:
    return [*results.marks.outlines, EVERYTHING_ELSE] if results.marks.outlines else []


def _form(results: Results, stated: Plan, answers: dict[str, str]) -> dict[str, Any]:
    from skinoct.app.plan_form import plan_form
    from skinoct.workflows.stats import draft_plan

    if not results.field_columns:
        raise InputError("the scans have no subjects yet; add a visit log on the Scans screen")
    draft = draft_plan(results, stated, answers)
    is_confirmed = (
        stated.is_confirmed and not draft.questions and stated == confirmed_plan(results.folder / layout.STATS)
    )
    state = {"cautions": results.advice(), "report": state_of(results, "stats"), "confirmed": is_confirmed}
    return plan_form(stated, draft, _outlines(results)) | state


@router.get("/plan")
def last_plan(study: AskedStudy) -> dict[str, Any]:
    return _form(_measured(study.results()), confirmed_plan(study.folder / layout.STATS), {})


@router.post("/plan")
def drafted_plan(study: AskedStudy, stated: Lines, answers: Answers) -> dict[str, Any]:
    """Nothing is stored."""
    return _form(_measured(study.results()), Plan.from_data(stated), answers)


@router.post("/analysis")
def analyse(study: AskedStudy, stated: Lines, answers: Answers) -> dict[str, Any]:
    """Confirm a plan and follow it. Only questions that the page has shown count as answered."""
    from skinoct.stats.trial import Trial
    from skinoct.workflows.stats import confirm, draft_plan, write_trial

    results, plan = _measured(Results(study.folder)), Plan.from_data(stated)
    draft = draft_plan(results, plan, answers)
    if draft.problem or any(answers.get(question.text) != question.chosen.text for question in draft.questions):
        return _form(results, plan, answers)
    confirm(draft.plan, results)
    write_trial(Trial(draft.settled(accept=True)), results)
    return last_plan(study)


@router.post("/sample-size")
def subjects_needed(
    study: AskedStudy, difference: Number, power: Number, dropout: Number, two_arms: Annotated[bool, Body()]
) -> list[str]:
    """Plan a trial with this study for its pilot, and return the answer in sentences."""
    from skinoct.stats.sample_size import sample_size
    from skinoct.stats.trial import Trial
    from skinoct.stats.wording import sample_size_sentences
    from skinoct.workflows.stats import draft_plan

    plan = confirmed_plan(study.folder / layout.STATS)
    if not plan.is_confirmed or (draft := draft_plan(_measured(study.results()), plan)).questions:
        raise InputError("confirm the analysis plan first, so that its primary test is known")
    pilot = Trial(draft.settled())
    return list(sample_size_sentences(pilot, sample_size(pilot, difference, power, dropout=dropout, two_arms=two_arms)))


def _report(results: Results, product: Product) -> Response:
    if not (path := results.folder / product / layout.REPORT).is_file():
        raise HTTPException(404, "there is no report yet")
    page = marked(results, product, path.read_text(encoding="utf-8"))
    return HTMLResponse(page, headers={"content-security-policy": REPORT_POLICY})


@router.get("/analysis")
def analysis_report(study: AskedStudy) -> Response:
    return _report(study.results(), "stats")


@router.get("/analysis/files")
def analysis_files(study: AskedStudy) -> Response:
    return _files(study.results(), "stats")


@router.get("/agreement/files")
def agreement_files(study: AskedStudy) -> Response:
    return _files(study.results(), "agreement")


def _files(results: Results, product: Product) -> Response:
    """Pack the report, the tables and the figures of the last run, with the real names. Stale ones come marked."""
    folder, content = results.folder / product, io.BytesIO()
    written = set(stored_settings(folder, product).get("files", [])) - {layout.REPORT}
    is_stale = state_of(results, product) == "stale"
    inside = "STALE/" if is_stale else ""  # so that a table is marked even when it is opened alone
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(inside + layout.REPORT, bytes(_report(results, product).body))
        if is_stale:
            archive.writestr(STALE_MARK, STALE[product])
        for path in sorted(folder.rglob("*")):
            if (name := path.relative_to(folder).as_posix()) in written:
                archive.write(path, inside + name)
    return Response(content.getvalue(), media_type="application/zip")


@router.get("/agreement/choices")
def agreement_choices(study: AskedStudy) -> dict[str, list[tuple[str, str]]]:
    """List what can have been read, the outlines, and the log's columns of numbers, each with its heading."""
    from skinoct.columns import DESIGN_NAMES, OUTLINE, OWN, WOUND
    from skinoct.stats.log import Log

    results = study.results()
    log = Log(results.table)
    thickness = "epidermis_um" if log.is_numeric("epidermis_um") else "epidermis_px"
    measures = [
        OWN[thickness],
        *results.mark_columns.values(),
        *(column for column in WOUND if column.name in log.names),
    ]
    numbers = [name for name in results.field_columns.values() if name not in DESIGN_NAMES and log.is_numeric(name)]
    return {
        "measures": [
            (column.name, column.heading) for column in (*measures, *OUTLINE[1:3] * bool(results.marks.outlines))
        ],
        "outlines": [(name, name) for name in _outlines(results)],
        "against": [(name, results.headings.get(name, name)) for name in numbers],
    }


@router.post("/agreement")
def compare_readings(
    study: AskedStudy, against: Annotated[list[str], Body()], measure: Text = "epidermis_um", outline: Text = ""
) -> list[str]:
    """Return the findings, in sentences."""
    from skinoct.report.pages.agreement import agreement_sentences
    from skinoct.stats.questions import OpenQuestions
    from skinoct.workflows.agreement import analyse_agreement, write_agreement

    results = _measured(Results(study.folder))
    try:
        agreement = analyse_agreement(results, measure, against, outline=outline)
    except OpenQuestions:
        raise InputError("confirm the analysis plan first, so that it is known who is one person") from None
    write_agreement(agreement, results)
    return [*agreement_sentences(agreement), *agreement.cautions]


@router.get("/agreement")
def agreement_report(study: AskedStudy) -> Response:
    return _report(study.results(), "agreement")
