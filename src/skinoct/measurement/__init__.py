"""From boundaries to numbers. docs/measurements.md defines each one."""

from skinoct.measurement.table import measure, summarise

__all__ = ["measure", "summarise"]
