from pathlib import Path

import pandas as pd
import pytest

import skinoct
from skinoct.stats.sample_size import Target, completers


def test_the_numbers_are_those_of_rs_power_t_test():
    theirs = pd.read_csv(Path(__file__).with_name("reference") / "sample-sizes.csv")
    ours = [completers(Target(row.difference, row.power, row.alpha), 10, row.paired) for row in theirs.itertuples()]
    assert ours == theirs["subjects"].tolist()


@pytest.mark.parametrize(("parallel", "arms"), [(False, 1), (True, 2)])
def test_a_pilot_gives_its_scatter_and_drop_outs_are_made_up_for(make_log, parallel, arms):
    pilot = skinoct.analyse_trial(make_log(60, parallel))
    (row,) = skinoct.sample_size(pilot, 1.0).itertuples()
    # A visit's mean has an SD of 1.66 µm. A change has two visits in it, and a pair's difference four.
    assert row.sd == pytest.approx(1.66 * (4 / arms) ** 0.5, rel=0.2)
    assert row.subjects == arms * (completers(Target(1.0), row.sd, not parallel) + 1) < row.cautious_subjects
    assert skinoct.sample_size(pilot, 1.0, dropout=0.5)["subjects"].item() == 2 * row.subjects


@pytest.mark.parametrize("given", [{"difference": 0}, {"difference": 5, "power": 80}, {"difference": 1e-9}])
def test_what_cannot_be_reached_is_refused(log, given):
    with pytest.raises(skinoct.InputError):
        skinoct.sample_size(skinoct.analyse_trial(log), **given)


def test_the_command_says_it_in_a_sentence(run, log, tmp_path):
    log.to_csv(tmp_path / "pilot.csv", index=False)
    subjects = skinoct.sample_size(skinoct.analyse_trial(log), 2)["subjects"].item()
    assert f"needs {subjects} subjects" in run("sample-size", tmp_path / "pilot.csv", "--difference", 2)[1]
