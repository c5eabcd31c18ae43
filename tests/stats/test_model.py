"""The main analysis against R, against SciPy, and on trials with no effect."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.multitest import multipletests

import skinoct
from skinoct.stats import mixed, reml
from skinoct.stats.inference import anova, repeatability, with_q

REFERENCE = Path(__file__).with_name("reference")
BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "trials.py"))
THREE_FIGURES = 5e-4


def from_r(file, design, package):
    rows = pd.read_csv(REFERENCE / file).query("design == @design and package == @package")
    assert len(rows)
    return rows


def analysed(design, **lines):
    lines = {"covariates": ["age"], "unequal_variances": False} | lines
    return skinoct.analyse_trial(REFERENCE / f"{design}.csv", **lines).differences


def assert_agrees(ours, theirs, names):
    assert ours["visit"].tolist() == theirs["visit"].tolist()
    np.testing.assert_allclose(ours[names], theirs[names], rtol=THREE_FIGURES)


@pytest.mark.parametrize(
    ("design", "package"),
    [("parallel", "lmerTest"), ("split-body", "lmerTest"), ("cross-sectional", "lm"), ("crossover", "lm")],
)
def test_a_complete_trial_agrees_with_r(design, package):
    ours = analysed(design, crossover=design == "crossover")
    assert_agrees(ours, from_r("estimates.csv", design, package), ["estimate", "se", "df"])


def test_a_crossover_without_baselines_is_the_textbook_mixed_model():
    log = pd.read_csv(REFERENCE / "crossover.csv").query("visit in ('Week 4', 'Week 8')")
    ours = skinoct.analyse_trial(log, crossover=True, baseline="").differences
    assert_agrees(ours, from_r("estimates.csv", "crossover values", "lmerTest"), ["estimate", "se", "df"])


@pytest.mark.parametrize("design", ["parallel-missed", "split-body-missed", "parallel-unequal"])
def test_with_missed_visits_it_is_kenward_and_rogers_in_mmrm(design):
    ours = analysed(design, unequal_variances="unequal" in design)
    assert_agrees(ours, from_r("kenward-roger.csv", design, "mmrm"), ["estimate", "se", "df"])


@pytest.mark.parametrize("design", ["parallel-unequal", "split-body-missed"])
def test_on_a_log_scale_it_is_mmrms_ratio(design):
    ours = analysed(design, unequal_variances=True, log_scale=["epidermis_um"])
    theirs = from_r("kenward-roger.csv", f"log {design}", "mmrm")
    half = theirs["se"] * stats.t.ppf(0.975, theirs["df"])
    logs = ours.assign(**{name: np.log(ours[name]) for name in ("estimate", "low", "high")})
    theirs = theirs.assign(low=theirs["estimate"] - half, high=theirs["estimate"] + half)
    assert_agrees(logs, theirs, ["estimate", "se", "df", "low"])
    np.testing.assert_allclose(ours["percent"], 100 * (ours["estimate"] - 1))


def test_a_log_scale_gives_geometric_means_and_refuses_zero(log):
    table = log.assign(tewl=log["epidermis_um"] / 10)
    means = skinoct.analyse_trial(table, ["tewl"], log_scale=["TEWL"]).tables["means"]
    expected = table.groupby(["treatment", "visit"])["tewl"].agg(stats.gmean)
    assert means["mean"].tolist() == pytest.approx(expected.tolist())
    table.loc[4, "tewl"] = 0
    with pytest.raises(skinoct.InputError, match="row 5: tewl is 0"):
        skinoct.analyse_trial(table, ["tewl"], log_scale=["tewl"])


def test_the_primary_visit_keeps_the_visit_that_drop_out_depends_on():
    """Nine controls are too few for six visits. Those who worsen by the fourth leave, and there is no effect."""
    rng, active, estimates = np.random.default_rng(1), np.arange(36) >= 12, []
    for _ in range(25):
        values = (rng.normal(size=(36, 6)) * [1.5, 0.4, 0.4, 0.4, 0.4, 0.4]).cumsum(axis=1)
        values[~active & (values[:, 3] > 1), 4:] = np.nan
        terms = np.broadcast_to(np.c_[np.ones(36), active][:, None], (36, 6, 2))
        last = mixed.fit_visits(mixed.Sample(values, terms, ["intercept", "effect"], active.astype(int)), 5)[-1]
        assert (last.visit, last.model) == (5, mixed.JOINT)
        estimates.append(last.estimate)
    assert abs(np.mean(estimates)) < 0.3


@pytest.mark.parametrize("design", ["parallel-missed", "split-body-missed"])
def test_before_their_correction_it_is_nlmes_and_lmertests(design, monkeypatch):
    def uncorrected(*given):
        fit = reml.fit_unstructured(*given)
        return replace(fit, se=fit.unadjusted_se)

    corrected = analysed(design)
    monkeypatch.setattr(mixed, "fit_unstructured", uncorrected)
    ours = analysed(design)
    assert_agrees(ours, from_r("estimates.csv", design, "nlme"), ["estimate", "se"])
    assert_agrees(ours, from_r("estimates.csv", design, "lmerTest"), ["estimate", "se", "df"])
    assert (corrected["se"] > ours["se"]).all()


@pytest.mark.parametrize("design", ["parallel", "split-body", "crossover"])
def test_trials_with_no_effect_have_uniform_p_values(design):
    """A model with only random intercepts has p < 0.05 in 16% of such trials."""
    p = np.array([BENCHMARK["last_result"](design, 10, seed)[2] for seed in range(80)])
    assert np.isnan(p).sum() <= 2
    assert np.sum(p < 0.05) <= stats.binom.ppf(0.99, 80, 0.05)
    assert stats.kstest(p, "uniform", nan_policy="omit").pvalue > 0.01


@pytest.mark.parametrize("design", BENCHMARK["DESIGNS"])
def test_a_planted_effect_moves_the_interval_by_just_that_much(design):
    null, planted = (np.array(BENCHMARK["last_result"](design, 14, 0, effect)[:2]) for effect in (0, -10))
    assert planted == pytest.approx(null - 10, abs=1e-3)


@pytest.mark.parametrize("parallel", [True, False])
def test_the_plain_tests_are_scipys(make_log, parallel):
    log = make_log(parallel=parallel)
    log["epidermis_um"] += np.random.default_rng(0).normal(0, 8, len(log))
    wide = log.pivot_table("epidermis_um", ["treatment", "subject"], "visit")
    arms = [(wide["Day 29"] - wide["Day 0"]).loc[arm] for arm in ("Active", "Vehicle")]
    t = stats.ttest_ind(*arms, equal_var=False) if parallel else stats.ttest_rel(*arms)
    ranks = stats.mannwhitneyu(*arms) if parallel else stats.wilcoxon(*arms)
    row = skinoct.analyse_trial(log).tables["differences"].iloc[-1]
    assert row[["low", "high", "p", "p_rank"]].tolist() == pytest.approx(
        [*t.confidence_interval(), t.pvalue, ranks.pvalue]
    )


def test_with_one_visit_and_own_variances_it_is_welchs_test(make_log):
    log = make_log(parallel=True).query("visit == 'Day 29' and subject not in ('002', '004')")
    means = log.groupby(["treatment", "subject"])["epidermis_um"].mean()
    welch = stats.ttest_ind(means["Active"], means["Vehicle"], equal_var=False)
    (row,) = skinoct.analyse_trial(log).differences.itertuples()
    assert [row.p, row.df] == pytest.approx([welch.pvalue, welch.df], rel=1e-4)


def test_more_repeats_do_not_narrow_an_interval(log):
    log = log.drop(columns="repeat")
    once, thrice = (skinoct.analyse_trial(pd.concat([log] * times)).tables for times in (1, 3))
    for name in ("estimates", "differences", "means", "changes"):
        pd.testing.assert_frame_equal(once[name], thrice[name])


def test_the_primary_test_is_not_adjusted_and_holm_covers_the_rest(log):
    log["tewl"] = np.random.default_rng(0).normal(10, 1, len(log))
    rows = skinoct.analyse_trial(log, ["epidermis_um", "tewl"]).differences
    assert rows["measure"].tolist() == ["epidermis_um", "epidermis_um", "tewl", "tewl"]
    assert rows["primary"].tolist() == [False, True, False, False]
    assert rows.loc[1, "p_adjusted"] == rows.loc[1, "p"]
    rest = rows.drop(index=1)
    np.testing.assert_allclose(rest["p_adjusted"], multipletests(rest["p"], method="holm")[1])


def test_a_percentage_is_of_the_thickness_without_the_landmarks_offset(log):
    physical = skinoct.analyse_trial(log)
    traced = skinoct.analyse_trial(log.assign(epidermis_um=log["epidermis_um"] + 21.5, epidermis_offset_um=21.5))
    last, baseline = physical.differences.iloc[-1], log.query("visit == 'Day 0'")["epidermis_um"].mean()
    assert last["percent"] == pytest.approx(100 * last["estimate"] / baseline)
    for name in ("estimates", "changes"):
        np.testing.assert_allclose(traced.tables[name]["percent"], physical.tables[name]["percent"])


def test_each_endpoint_has_the_coverage_rule_of_its_own_boundaries(log):
    no_dej = log["subject"] < "005"
    table = log.assign(
        status=np.where(no_dej, "not_measurable", "ok"),
        coverage=np.where(no_dej, 0.1, 1),
        dej_coverage=np.where(no_dej, 0.1, 1),
        stratum_corneum_coverage=np.where(log["subject"] == "012", 0.2, 1),
        surface_coverage=1.0,
        **dict.fromkeys(("stratum_corneum_um", "ra_um", "tewl"), log["epidermis_um"]),
    )
    rows = skinoct.analyse_trial(table, ["epidermis_um", "stratum_corneum_um", "ra_um", "tewl"]).differences
    assert rows.query("visit == 'Day 29'")["subjects"].tolist() == [8, 11, 12, 12]


def test_the_rule_decides_what_counts_and_the_rest_are_accounted_for(log):
    scans = log.assign(status="ok", coverage=1.0, duplicate_of="").iloc[:-2].copy()
    scans.loc[:3, "epidermis_um"] = 5000
    scans.loc[0, "status"], scans.loc[1, "coverage"], scans.loc[2, "duplicate_of"] = "excluded", 0.3, "other"
    scans.loc[3, "status"] = "flagged"
    tables = skinoct.analyse_trial(scans, statuses=["ok"]).tables
    assert tables["subjects"]["value"].max() < 200
    counts = {"excluded": 1, "low_coverage": 1, "copy": 1, "flagged": 1, "missing": 1, "counted": 138}
    assert tables["accounting"][list(counts)].sum().to_dict() == counts
    assert tables["counted"].set_index("subject").loc["001", "visits"] == 0
    assert skinoct.analyse_trial(scans).tables["subjects"]["value"].max() > 200


def test_a_covariate_is_taken_at_baseline_and_may_be_written_once(make_log):
    log = make_log(20, parallel=True)
    expected = skinoct.analyse_trial(log, covariates=["age"]).differences
    once = log.assign(age=log["age"].mask(log["subject"].duplicated(keep="last")))
    changed_later = log.assign(age=log["age"] + (log["visit"] != "Day 0") * (log.index % 3))
    for table in (once, changed_later):
        pd.testing.assert_frame_equal(skinoct.analyse_trial(table, covariates=["age"]).differences, expected)


def test_a_correlation_within_subjects_is_bland_and_altmans_analysis_of_covariance(log):
    log["tewl"] = log["age"] - log["epidermis_um"] / 5 + np.random.default_rng(0).normal(0, 1, len(log))
    cells = log.groupby(["subject", "side", "visit"], as_index=False)[["epidermis_um", "tewl"]].mean()
    fit = smf.ols("epidermis_um ~ subject + tewl", cells).fit()
    t = fit.tvalues["tewl"]
    within = skinoct.analyse_trial(log, correlate=["tewl"]).tables["correlations"].iloc[0]
    assert within[["r", "p"]].tolist() == pytest.approx([t / np.hypot(t, fit.df_resid**0.5), fit.pvalues["tewl"]])


def test_too_few_subjects_for_one_model_have_each_visit_fitted_alone(log):
    assert set(skinoct.analyse_trial(log.query("subject < '005'")).differences["model"]) == {mixed.ALONE}


def test_the_icc_of_repeats_is_shrout_and_fleiss_worked_example():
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
