"""Blood flow in the review screen. A blinded reviewer may ask for all of it: it holds no name and nothing typed."""

from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from skinoct.app.routes.asked import AskedFrame, AskedReplies, AskedResult
from skinoct.app.wording import worded
from skinoct.display import as_grey, data_uri
from skinoct.report.figures.flow import SLICE_LABELS, from_above, over_the_b_scan
from skinoct.vessels.figures import whole_row

router = APIRouter()


@router.get("/scans/{code}/frames/{frame}/flow")
def b_scan(replies: AskedReplies, result: AskedResult, at: AskedFrame) -> Response:
    scan, angiogram = result.scan(), result.angiogram()
    codes = over_the_b_scan(replies.picture(result, at, as_grey(scan.pixels[at], scan.calibration)), angiogram, at)
    legend = "the skin moved, so this frame's flow is left out" if angiogram.moved[at] else "vessels, red to yellow"
    return Response(codes.tobytes(), headers={"x-legend": quote(legend)}, media_type="application/octet-stream")


@router.get("/scans/{code}/flow")
def overview(result: AskedResult) -> Response:
    angiogram, calibration = result.angiogram(), result.calibration
    above, row = from_above(angiogram, calibration), whole_row(angiogram, calibration)
    row["flow_reason"] = worded(str(row["flow_reason"]))
    return JSONResponse(
        {
            "picture": data_uri(above.png, "image/png"),
            "labels": [f"{label} under the {above.boundary}" for label in SLICE_LABELS],
            "filled": above.filled,
            "figures": {name: value if value == value else None for name, value in row.items()},
        }
    )
