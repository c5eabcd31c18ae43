from pathlib import Path

import numpy as np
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


def test_one_arm_is_planned_before_and_after_unless_two_are_wanted(log):
    pilot = skinoct.analyse_trial(log.query("treatment == 'Active'"))
    sd = pilot.tables["changes"]["sd"].iloc[-1]
    assert skinoct.sample_size(pilot, 1.0)["subjects"].item() == completers(Target(1.0), sd, paired=True)
    assert skinoct.sample_size(pilot, 1.0, two_arms=True)["subjects"].item() == 2 * completers(Target(1.0), sd, False)


def test_it_plans_for_the_primary_test_and_takes_a_ratio_on_a_log_scale(log):
    table = log.assign(tewl=log["epidermis_um"] / 10, logged=np.log(log["epidermis_um"]))
    lines = {"primary_measure": "tewl", "primary_visit": "Day 15", "log_scale": ["tewl"]}
    (row,) = skinoct.sample_size(skinoct.analyse_trial(table, ["epidermis_um", "tewl"], **lines), 0.99).itertuples()
    plain = skinoct.sample_size(skinoct.analyse_trial(table, ["logged"], primary_visit="Day 15"), np.log(0.99))
    assert (row.measure, row.visit) == ("tewl", "Day 15")
    assert [row.subjects, row.cautious_subjects] == plain.loc[0, ["subjects", "cautious_subjects"]].tolist()


@pytest.mark.parametrize("given", [{"difference": 0}, {"difference": 5, "power": 80}, {"difference": 1e-9}])
def test_what_cannot_be_reached_is_refused(log, given):
    with pytest.raises(skinoct.InputError):
        skinoct.sample_size(skinoct.analyse_trial(log), **given)


def test_the_command_says_it_in_a_sentence(run, log, tmp_path):
    log.to_csv(tmp_path / "pilot.csv", index=False)
    subjects = skinoct.sample_size(skinoct.analyse_trial(log), 2)["subjects"].item()
    assert f"needs {subjects} subjects" in run("sample-size", tmp_path / "pilot.csv", "--difference", 2)[1]
