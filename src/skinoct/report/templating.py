"""One template environment, which escapes every value."""

from functools import cache

import jinja2

# Okabe and Ito's palette, which stays distinct with any colour vision.
COLOURS = {"surface": "#56b4e9", "stratum_corneum": "#f0e442", "dej": "#e69f00"}


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skinoct.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["colours"] = COLOURS
    return environment
