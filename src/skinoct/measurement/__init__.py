"""From boundaries to numbers. docs/measurements.md defines each one."""

from skinoct.measurement.attenuation import attenuation_map
from skinoct.measurement.table import measure, summarise

__all__ = ["attenuation_map", "measure", "summarise"]
