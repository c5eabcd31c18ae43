from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.multitest import multipletests

from skinoct import InputError
from skinoct.stats.design import ordered_visits
from skinoct.stats.inference import anova, repeatability, with_q
from skinoct.stats.trial import Rule, analyse

FINE = {"scan": "a.dcm", "site": "arm", "group": "", "status": "ok", "duplicate_of": "", "coverage": 1.0}


def trial(seed=0, subjects=20, within=True):
    """The active arm gains 10 more than the other. Each subject, side and visit has its own level."""
    rng, rows = np.random.default_rng(seed), []
    for subject in range(subjects):
        own, sides, visits = rng.normal(100, 15), rng.normal(0, 5, 2), rng.normal(0, 3, 2)
        for side, visit, _ in product(range(2), range(2), range(3)):
            active = (subject + side * within) % 2
            rows.append(
                FINE
                | {"subject": f"{subject:03}", "side": "LR"[side], "visit": ("Baseline", "Week 4")[visit]}
                | {"treatment": ("vehicle", "drug")[active]}
                | {"value": own + sides[side] + visits[visit] + 10 * active * visit + rng.normal(0, 4)}
            )
    return pd.DataFrame(rows)


def changes(scans):
    wide = scans.pivot_table("value", ["treatment", "subject"], "visit")
    return (wide["Week 4"] - wide["Baseline"]).loc["drug"], (wide["Week 4"] - wide["Baseline"]).loc["vehicle"]


@pytest.mark.parametrize("within", [True, False])
def test_the_difference_in_change_is_scipys(within):
    scans = trial(within=within)
    (row,) = analyse(scans, Rule()).tables["differences"].to_dict("records")
    theirs = stats.ttest_rel(*changes(scans)) if within else stats.ttest_ind(*changes(scans), equal_var=False)
    assert [row["low"], row["high"], row["p"]] == pytest.approx([*theirs.confidence_interval(), theirs.pvalue])
    assert (row["level"], row["reference"], row["subjects"]) == ("drug", "vehicle", 20)
    assert row["low"] < 10 < row["high"]


def test_the_mixed_model_is_statsmodels_formula():
    scans = trial().query("not (subject == '003' and side == 'L' and visit == 'Week 4')")
    found = analyse(scans, Rule())
    cells = found.tables["subjects"].assign(drug=lambda each: each["treatment"] == "drug")
    parts = {"side": "0 + C(side)", "visit": "0 + C(visit)"}
    theirs = smf.mixedlm("value ~ visit * drug", cells, groups="subject", re_formula="1", vc_formula=parts).fit(
        method="powell"
    )
    ours = found.tables["mixed_model"]
    assert ours["estimate"].tolist() == pytest.approx(theirs.fe_params.tolist(), rel=1e-3)
    assert ours["se"].tolist() == pytest.approx(theirs.bse_fe.tolist(), rel=1e-2)
    assert ours["term"].iloc[-1] == "visit Week 4 x treatment drug"
    assert found.tables["accounting"]["missing"].sum() == 1


def test_more_repeats_do_not_narrow_an_interval():
    once, thrice = (analyse(pd.concat([trial()] * n, ignore_index=True), Rule()).tables for n in (1, 3))
    for name in ("differences", "means", "changes"):
        pd.testing.assert_frame_equal(once[name], thrice[name])


def test_a_baseline_with_no_treatment_yet_joins_its_sides_arm():
    scans = trial()
    blank = scans.assign(treatment=scans["treatment"].mask(scans["visit"] == "Baseline", ""))
    pd.testing.assert_frame_equal(*(analyse(each, Rule()).tables["differences"] for each in (scans, blank)))


def test_the_rule_decides_what_counts_and_the_rest_are_accounted_for():
    scans = trial()
    scans.loc[:3, "value"] = 9999
    scans.loc[0, "status"], scans.loc[1, "coverage"], scans.loc[2, "duplicate_of"] = "excluded", 0.3, "other"
    scans.loc[3, "status"] = "flagged"
    tables = analyse(scans, Rule(("ok",))).tables
    assert tables["subjects"]["value"].max() < 200
    assert tables["accounting"][["excluded", "low_coverage", "copy", "flagged", "counted"]].sum().tolist() == [
        1,
        1,
        1,
        1,
        236,
    ]
    assert analyse(scans, Rule()).tables["subjects"]["value"].max() > 200


@pytest.mark.parametrize("kept", ["subject == '000'", "visit == 'Baseline'", "treatment == 'drug'", "subject < '002'"])
def test_a_small_or_partial_study_still_gets_its_means(kept):
    scans = trial().query(kept)
    assert analyse(scans, Rule()).tables["means"]["mean"].mean() == pytest.approx(scans["value"].mean())


@pytest.mark.parametrize("visits", [["day 7", "week 2"], ["03/02/2026", "01/03/2026"], ["after", "start"], ["-7", "0"]])
def test_a_baseline_is_not_guessed(visits):
    with pytest.raises(InputError, match="--baseline"):
        ordered_visits(visits, None)
    assert ordered_visits(visits, visits[1].upper())[0] == visits[1]


def test_the_icc_is_shrout_and_fleiss_worked_example():
    ratings = pd.DataFrame([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]])
    found = repeatability(ratings.stack().droplevel(1))
    assert (round(found["icc"], 2), round(found["within_sd"] ** 2, 2)) == (0.17, 6.26)
    assert found["smallest_detectable_change"] == pytest.approx(2.77 * found["within_sd"], rel=1e-3)


def test_anova_and_its_correction_are_statsmodels():
    index = pd.MultiIndex.from_product([range(8), list("abc")], names=["subject", "site"])
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 5)), index, list("vwxyz"))
    found = with_q(anova(values))
    theirs = AnovaRM(values.reset_index(), "v", "subject", ["site"]).fit().anova_table.iloc[0]
    assert found.loc["v", ["f", "p"]].tolist() == pytest.approx(theirs[["F Value", "Pr > F"]].tolist())
    assert found["q"].tolist() == pytest.approx(multipletests(found["p"], method="fdr_bh")[1])
    apart = values.set_axis(pd.MultiIndex.from_arrays([range(24), list("abc") * 8]))
    assert anova(apart)["p"].tolist() == pytest.approx(stats.f_oneway(*(values.xs(at, level=1) for at in "abc")).pvalue)


@pytest.mark.parametrize("shared_baseline", [False, True])
def test_a_crossover_compares_each_subjects_two_treatments(shared_baseline):
    scans = trial().query("visit == 'Week 4'")
    scans = scans.assign(visit=scans["side"].map({"L": "1", "R": "2"}), side="")
    wide = scans.pivot_table("value", "subject", "treatment")
    before = scans.query("visit == '1'").assign(visit="0", treatment="none", value=90.0)
    found = analyse(pd.concat([scans, *[before] * shared_baseline], ignore_index=True), Rule())
    (row,) = found.tables["differences"].to_dict("records")
    assert [row["low"], row["high"]] == pytest.approx(
        stats.ttest_rel(wide["drug"], wide["vehicle"]).confidence_interval()
    )
    assert found.tables["mixed_model"]["estimate"].iloc[-1] == pytest.approx(row["difference"], rel=1e-3)


def test_a_group_that_is_given_once_holds_for_the_subject():
    scans = trial(within=False).rename(columns={"treatment": "group", "group": "treatment"})
    merged = scans.assign(group=scans["group"].mask(scans["subject"].duplicated(), ""))
    pd.testing.assert_frame_equal(*(analyse(each, Rule()).tables["differences"] for each in (scans, merged)))


@pytest.mark.parametrize(
    ("rows", "column", "text", "cause"),
    [
        (slice(0, 0), "site", "", "has no site"),
        (slice(3, 3), "treatment", "", "has no treatment"),
        (slice(3, 5), "treatment", "drug", "subject 000 changes treatment"),
        (slice(0, 150), "visit", "Week 8", "name each visit alike"),
    ],
)
def test_a_log_with_a_slip_that_would_drop_subjects_is_refused(rows, column, text, cause):
    scans = trial()
    scans.loc[rows, column] = text
    with pytest.raises(InputError, match=cause):
        analyse(scans, Rule())
