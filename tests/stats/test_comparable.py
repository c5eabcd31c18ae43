import pandas as pd
import pytest

from skinoct.errors import InputError
from skinoct.stats.comparable import check_comparable
from skinoct.stats.log import Log


@pytest.mark.parametrize(
    ("measure", "column", "values"),
    [
        ("level_db", "level_at_um", [300.0, 400.0]),
        ("deep_flow", "flow_source", ["colour", "file"]),
        ("vessel_density", "flow_threshold_source", ["noise", "user"]),
    ],
)
def test_a_setting_stops_only_the_endpoints_that_it_changes(measure, column, values):
    scans = Log(pd.DataFrame({column: values}))
    check_comparable(scans, "epidermis_um")
    with pytest.raises(InputError, match=column):
        check_comparable(scans, measure)
