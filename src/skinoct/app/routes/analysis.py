"""The analysis plan, the report of the statistics, and that of the raters' agreement."""

import io
import zipfile
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Response
from fastapi.responses import HTMLResponse

from skinoct.app.routes.asked import AskedStudy
from skinoct.errors import InputError
from skinoct.stats.plan import Plan
from skinoct.study import layout
from skinoct.study.results.analyses import remembered_plan, stored_settings
from skinoct.study.results.folder import Product, Results
from skinoct.study.results.publishing import STALE, STALE_MARK, marked, state_of

# A report has its style and its pictures in it, and no code. Only the app's own page may frame it.
REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'; sandbox"
Lines = Annotated[dict[str, Any], Body(embed=True)]

router = APIRouter()


def _measured(results: Results) -> Results:
    if not results.measured:
        raise InputError("no scan has been measured yet; add scans and a visit log on the Scans screen")
    return results


def _form(results: Results, stated: Plan) -> dict[str, Any]:
    from skinoct.app.plan_form import plan_form
    from skinoct.stats.log import Log
    from skinoct.workflows.stats import draft_plan

    if not results.field_columns:
        raise InputError("the scans have no subjects yet; add a visit log on the Scans screen")
    draft = draft_plan(results, stated)
    form = plan_form(Log(results.table, draft.plan.rename, draft.plan.subject), stated, draft)
    followed = stored_settings(results.folder / layout.STATS).get("followed")
    form["cautions"] = results.advice()
    return form | {"report": state_of(results, "stats"), "followed": followed == draft.plan.stated()}


@router.get("/plan")
def last_plan(study: AskedStudy) -> dict[str, Any]:
    return _form(_measured(study.results()), remembered_plan(study.folder / layout.STATS))


@router.post("/plan")
def drafted_plan(study: AskedStudy, stated: Lines) -> dict[str, Any]:
    """Nothing is stored."""
    return _form(_measured(study.results()), Plan.from_data(stated))


@router.post("/analysis")
def analyse(study: AskedStudy, stated: Lines) -> dict[str, Any]:
    from skinoct.app.plan_form import without_options
    from skinoct.workflows.stats import analyse_trial, write_trial

    results, plan = _measured(Results(study.folder)), Plan.from_data(stated)
    try:
        write_trial(analyse_trial(results, plan=plan), results, plan)
    except InputError as error:
        raise InputError(without_options(str(error))) from error
    return _form(results, plan)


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
    """The report, the tables and the figures of the last run, with the real names. Stale ones come marked."""
    folder, content = study.folder / layout.STATS, io.BytesIO()
    written = set(stored_settings(folder).get("files", [])) - {layout.REPORT}
    is_stale = state_of(results := study.results(), "stats") == "stale"
    inside = "STALE/" if is_stale else ""  # so that a table is marked even when it is opened alone
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(inside + layout.REPORT, bytes(_report(results, "stats").body))
        if is_stale:
            archive.writestr(STALE_MARK, STALE["stats"])
        for path in sorted(folder.rglob("*")):
            if (name := path.relative_to(folder).as_posix()) in written:
                archive.write(path, inside + name)
    return Response(content.getvalue(), media_type="application/zip")


@router.get("/agreement/choices")
def agreement_choices(study: AskedStudy) -> list[str]:
    """The visit log's columns of numbers, which could be another reading of the thickness."""
    from skinoct.columns import DESIGN_NAMES
    from skinoct.stats.log import Log

    results = study.results()
    log = Log(results.table)
    return [name for name in results.field_columns.values() if name not in DESIGN_NAMES and log.is_numeric(name)]


@router.post("/agreement")
def compare_readings(study: AskedStudy, against: Annotated[list[str], Body(embed=True)]) -> list[str]:
    """Returns the findings, in sentences."""
    from skinoct.report.pages.agreement import agreement_sentences
    from skinoct.workflows.agreement import analyse_agreement, write_agreement

    results = _measured(Results(study.folder))
    measure = "epidermis_um" if results.table["epidermis_um"].notna().any() else "epidermis_px"
    agreement = analyse_agreement(results, measure, against)
    write_agreement(agreement, results)
    return list(agreement_sentences(agreement))


@router.get("/agreement")
def agreement_report(study: AskedStudy) -> Response:
    return _report(study.results(), "agreement")
