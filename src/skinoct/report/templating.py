"""One template environment, which escapes every value."""

import base64
import math
from functools import cache

import jinja2

# Okabe and Ito's palette, which stays distinct with any colour vision.
COLOURS = {"surface": "#56b4e9", "stratum_corneum": "#f0e442", "dej": "#e69f00"}


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(**values)


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _number(value: float | None, digits: int = 1) -> str:
    return "\N{EN DASH}" if value is None or math.isnan(value) else f"{value:.{digits}f}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skinoct.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = _number
    environment.globals["colours"] = COLOURS
    return environment
