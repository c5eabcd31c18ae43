"""One trial, typed as people type it. Each gives the same answer, at once or after one round of questions."""

import shlex

import numpy as np
import pandas as pd
import pytest

import skinoct
from skinoct.stats.plan import Plan
from skinoct.stats.plan_options import options_of, plan_from_options
from skinoct.workflows.stats import draft_plan

FIGURES = ["estimate", "se", "df", "subjects"]


def figures(table, **lines):
    return skinoct.analyse_trial(table, **lines).differences[FIGURES].to_numpy(float)


def written(column, text, rows):
    return lambda log: log.assign(**{column: log.get(column, pd.Series("", log.index)).mask(log.eval(rows), text)})


def renamed(column, names):
    return lambda log: log.assign(**{column: log[column].replace(names)})


def headed(**names):
    return lambda log: log.rename(columns=names)


def with_rescan(column, kept, rejected):
    return lambda log: pd.concat(
        [log.assign(**{column: kept}), log.iloc[[10]].assign(epidermis_um=300.0, **{column: rejected})]
    )


def in_fields(log):
    return log.assign(field=log["side"].map({"L": "A", "R": "B"})).drop(columns="side")


DAY_0, DAY_29, ONE = "visit == 'Day 0'", "visit == 'Day 29'", "subject == '003' and visit == 'Day 15'"
READ_AS_THEY_ARE = {
    **{f"baseline says {text!r}": written("treatment", text, DAY_0) for text in ("", "n/a")},
    "follow-up says nothing": written("treatment", "", DAY_29),
    "one arm is blank": written("treatment", "", ONE),
    "leading zero": written("visit", "Day 015", ONE),
    "abbreviated visit": written("visit", "d15", ONE),
    "case and spaces": written("treatment", " ACTIVE ", "treatment == 'Active' and subject == '002'"),
    "side in full": written("side", "left", "side == 'L' and subject == '002' and visit == 'Day 15'"),
    "side inside site": lambda log: log.assign(site=log.pop("side").map({"L": "Left arm", "R": "Right arm"})),
    "site is the centre": written("site", "North clinic", "subject < '007'"),
    "no repeat numbers": lambda log: log.drop(columns="repeat"),
    "a score and a note, and no repeat numbers": lambda log: log.drop(columns="repeat").assign(
        score=np.random.default_rng(0).integers(0, 9, len(log)), sex=log["subject"].map(lambda n: "FM"[int(n) % 2])
    ),
    "other headings": headed(subject="Participant ID", visit="Timepoint", repeat="Replicate", treatment=" TREATMENT"),
    "visits in weeks": renamed("visit", {"Day 0": "Baseline", "Day 15": "Week 2", "Day 29": "Week 12"}),
    "visits in German weeks": renamed("visit", {"Day 0": "Woche 0", "Day 15": "Woche 2", "Day 29": "Woche 12"}),
    "visits as numbers": renamed("visit", {"Day 0": "0", "Day 15": "4", "Day 29": "12"}),
    "visits as dates": renamed("visit", {"Day 0": "baseline", "Day 15": "13/02/2026", "Day 29": "01/03/2026"}),
    "shuffled": lambda log: log.sample(frac=1, random_state=0),
    "decimal commas": lambda log: log.assign(epidermis_um=log["epidermis_um"].astype(str).str.replace(".", ",")),
    "use": with_rescan("Use", "Yes", "No"),
    "include": with_rescan("Include", "", "n"),
    "exclude": with_rescan("Exclude", "no", "x"),
    "use as a truth value": with_rescan("use", True, False),
    "a screening visit": lambda log: pd.concat(
        [log, log.query(DAY_0).assign(visit="Day -7", epidermis_um=50.0, treatment="")]
    ).replace({"Day 0": "Baseline"}),
}


def visits(*names):
    return renamed("visit", dict(zip(("Day 0", "Day 15", "Day 29"), names, strict=True)))


def then(first, second):
    return lambda log: second(first(log))


# Each with a line of the plan that one of its questions is about.
ASKED_ABOUT = {
    **{
        f"baseline says {text}": (written("treatment", text, DAY_0), "off_treatment")
        for text in ("Pre-treatment", "Vorher", "Untreated")
    },
    **{f"follow-up says {text}": (written("treatment", text, DAY_29), "off_treatment") for text in ("None", "keine")},
    "everyone runs in on the vehicle": (written("treatment", "Vehicle", DAY_0), "off_visits"),
    "one subject stops": (written("treatment", "Stopped", "subject == '003' and " + DAY_29), "off_treatment"),
    "no side": (lambda log: log.drop(columns="side"), "area"),
    "no side, and a product": (then(lambda log: log.drop(columns="side"), headed(treatment="Product")), "area"),
    "fields under another name": (in_fields, "area"),
    "arms under product": (headed(treatment="Product"), "adjust_for_baseline"),
    "arms under a word of no list": (headed(treatment="Salbe"), "treatment"),
    "no heading is the usual one": (
        headed(subject="Volunteer", visit="Assessment", treatment="Product", side="Forearm", repeat="Scan no."),
        "subject",
    ),
    **{
        f"visits under {heading}": (then(visits(0, 4, 8), headed(visit=heading)), "visit")
        for heading in ("Woche", "VISITNUM", "Tydzień")
    },
    "visits numbered from 1": (then(visits(1, 2, 3), headed(visit="VISITNUM")), "baseline"),
    "a control of no convention": (renamed("treatment", {"Vehicle": "Normal saline"}), "control"),
    "misspelt once": (written("treatment", "Activ", f"{ONE} and treatment == 'Active'"), "rename"),
    "one repeat misspelt": (
        written("treatment", "Activ", f"{ONE} and treatment == 'Active' and repeat == 1"),
        "rename",
    ),
    "misspelt throughout": (written("treatment", "Vehical", "subject == '003' and treatment == 'Vehicle'"), "rename"),
    "another name for an arm": (written("treatment", "Verum", "subject == '003' and treatment == 'Active'"), "rename"),
    "misspelt visit": (written("visit", "Dya 15", ONE), "rename"),
    "visit out of its window": (written("visit", "Day 16", ONE), "rename"),
    "subject without zeros": (written("subject", "3", ONE), "rename"),
    "misspelt site": (written("site", "Forarm", ONE), "rename"),
    "qc": (with_rescan("QC", "pass", "fail"), "leave_out"),
    "a note": (with_rescan("Notes", "", "rejected, moved"), "leave_out"),
    "usable": (with_rescan("Usable?", "Y", "N"), "leave_out"),
    "a mark under a heading of no list": (with_rescan("Gut", "ja", "nein"), "leave_out"),
    "exclude says keep": (with_rescan("Exclude", "keep", "subject moved"), "leave_out"),
    "day 1": (visits("Day 1", "Day 15", "Day 29"), "baseline"),
    "no evident baseline": (visits("Start", "Middle", "End"), "baseline"),
    "two units": (visits("Baseline", "Week 2", "Month 1"), "visits"),
    "immediately after": (visits("Baseline", "Immediately after", "Day 7"), "visits"),
    "hours within a day": (visits("D0", "D0 T1h", "D7"), "visits"),
    "after the treatment's end": (visits("Day 0", "Day 15", "1 week post-treatment"), "visits"),
    "dates that read two ways": (visits("baseline", "11/01/2026", "01/02/2026"), "visits"),
    "sides swapped once": (
        lambda log: log.assign(treatment=swapped(log, "subject == '003' and " + DAY_29)),
        "crossover",
    ),
}


def swapped(log, rows):
    return log["treatment"].mask(log.eval(rows), log["treatment"].map({"Active": "Vehicle", "Vehicle": "Active"}))


@pytest.fixture(scope="module")
def clean(make_log):
    return figures(make_log())


def test_the_planted_effect_is_found(log):
    rows = skinoct.analyse_trial(log).differences
    assert rows[["visit", "treatment", "control"]].to_numpy().tolist() == [
        ["Day 15", "Active", "Vehicle"],
        ["Day 29", "Active", "Vehicle"],
    ]
    assert rows["estimate"].tolist() == pytest.approx([-5, -10], abs=1.5)


@pytest.mark.parametrize("name", READ_AS_THEY_ARE)
def test_a_log_with_one_reading_gives_the_answer_as_it_is(log, clean, name):
    np.testing.assert_allclose(figures(READ_AS_THEY_ARE[name](log)), clean, rtol=1e-6)


@pytest.mark.parametrize("name", ASKED_ABOUT)
def test_any_other_log_asks_once_and_its_suggestions_give_the_answer(log, clean, name):
    change, line = ASKED_ABOUT[name]
    table = change(log)
    with pytest.raises(skinoct.InputError, match="accept") as asked:
        skinoct.analyse_trial(table)
    assert any(line in question.chosen.lines for question in asked.value.questions)
    trial = skinoct.analyse_trial(table, accept=True)
    np.testing.assert_allclose(trial.differences[FIGURES], clean, rtol=1e-6)
    assert trial.differences["primary"].tolist() == [False, True]
    again = draft_plan(table, trial.plan)
    assert (again.questions, again.problem, again.plan) == ([], "", trial.plan)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (written("side", "", ONE), "has no side"),
        *((written("epidermis_um", code, ONE), "code for a missing value") for code in (0, 999, -99)),
        (written("visit", "", ONE), "has no visit"),
        (written("subject", "", ONE), "has no subject"),
        (written("treatment", "Active", f"{ONE} and repeat == 1"), "Active and Vehicle on one area"),
        (lambda log: written("epidermis_um", "ca. 90", ONE)(log.astype(str)), "epidermis_um is 'ca. 90'"),
        (lambda log: pd.concat([log, log.iloc[[10]]]), "same repeat of one area"),
        (lambda log: log.assign(visit=log["visit"] + " " + log["subject"]), "name each visit alike"),
        (lambda log: log.assign(epidermis_um=np.nan), "no scan has a number"),
        (lambda log: log.iloc[:0], "no scan has a number"),
        (lambda log: log.assign(depth_basis=np.where(log.eval(ONE), "as_stated", "optical")), "differ in depth_basis"),
        (lambda log: log.assign(refractive_index=np.where(log.eval(ONE), 1.35, 1.4)), "differ in refractive_index"),
        (lambda log: log.assign(landmarks=np.where(log.eval(ONE), "physical", "traced")), "differ in landmarks"),
    ],
)
def test_a_log_that_would_give_a_wrong_answer_is_refused(log, change, cause):
    with pytest.raises(skinoct.InputError, match=cause):
        skinoct.analyse_trial(change(log))


def test_a_crossover_is_never_inferred(log):
    crossed = log.assign(treatment=swapped(log, DAY_29)).query("side == 'L'")
    with pytest.raises(skinoct.InputError, match="--crossover"):
        skinoct.analyse_trial(crossed)
    assert skinoct.analyse_trial(crossed, crossover=True).design.kind == "crossover"
    assert skinoct.analyse_trial(crossed, crossover=False).design.kind == "parallel"


def test_a_crossover_may_name_its_visits_alike_in_each_period(log):
    """Each side stands for a period."""
    periods = log.assign(period=log.pop("side").map({"L": 1, "R": 2}))
    with pytest.raises(skinoct.InputError, match="--crossover"):
        skinoct.analyse_trial(periods)
    later = periods.assign(epidermis_um=periods["epidermis_um"] + 20 * periods.eval("period == 2 and visit != 'Day 0'"))
    found = figures(later, crossover=True, period="period")
    np.testing.assert_allclose(found, figures(periods, accept=True), rtol=1e-6)
    assert found[:, 0] == pytest.approx([-5, -10], abs=1.5)


def test_rotated_fields_are_paired_and_each_has_its_own_effect(log):
    third = log.query("treatment == 'Vehicle'").assign(treatment="Cream B")
    third["epidermis_um"] += np.random.default_rng(1).normal(0, 2, len(third))
    fields = pd.concat([log, third]).drop(columns="side")
    place = (fields["subject"].astype(int) + fields["treatment"].map({"Active": 0, "Vehicle": 1, "Cream B": 2})) % 3
    trial = skinoct.analyse_trial(fields.assign(site=place.map({0: "proximal", 1: "middle", 2: "distal"})))
    last = trial.primary("epidermis_um").set_index("treatment")
    assert trial.design.kind == "multi-field"
    assert last["subjects"].tolist() == [12, 12]
    assert last.loc[["Active", "Cream B"], "estimate"].tolist() == pytest.approx([-10, 0], abs=1.5)


def test_centres_of_a_parallel_trial_are_pooled_and_adjusted_for(make_log):
    log = make_log(24, parallel=True)
    north = (log["subject"] < "010").to_numpy()
    centres = log.assign(site=np.where(north, "North", "South"))
    drifting = centres.assign(epidermis_um=log["epidermis_um"] + 30 * (north & (log["visit"] != "Day 0")))
    np.testing.assert_allclose(figures(drifting), figures(centres), rtol=1e-5)
    assert figures(centres)[:, 3].tolist() == [24, 24]


def test_subjects_that_are_numbered_anew_in_each_centre_are_not_merged(make_log):
    log = make_log(24, parallel=True)
    numbers = log["subject"].astype(int) - 1
    centres = log.assign(subject=numbers % 12, centre=np.where(numbers < 12, "North", "South"))
    with pytest.raises(skinoct.InputError, match="--numbered-within centre"):
        skinoct.analyse_trial(centres)
    assert figures(centres, numbered_within="centre")[:, 3].tolist() == [24, 24]


@pytest.mark.parametrize(
    ("column", "names"), [("site", ("lesional", "clear")), ("skin_type", ("plaque", "uninvolved"))]
)
def test_lesions_are_compared_with_clear_skin_and_do_not_regress_to_it(log, column, names):
    lesion = log.pop("treatment") == "Active"
    table = log.drop(columns=["site", "side"]).assign(epidermis_um=log["epidermis_um"] + 30 * lesion)
    table[column] = np.where(lesion, *names)
    (at_first,) = skinoct.analyse_trial(table.query(DAY_0), accept=True).differences.itertuples()
    assert (at_first.treatment, at_first.control, at_first.paired) == (*names, True)
    assert at_first.estimate == pytest.approx(30, abs=3)
    assert figures(table, accept=True)[:, 0] == pytest.approx([-5, -10], abs=1.5)


def test_two_body_sites_are_not_averaged_unasked(log):
    both = pd.concat([log, log.assign(site="Cheek", epidermis_um=log["epidermis_um"] / 2)])
    with pytest.raises(skinoct.InputError, match="--by site"):
        skinoct.analyse_trial(both)
    last = skinoct.analyse_trial(both, by="site").primary("epidermis_um").set_index("site")["estimate"]
    assert last["Forearm"] == pytest.approx(2 * last["Cheek"])


def test_a_group_that_is_given_once_holds_for_the_subject(make_log):
    log = make_log(parallel=True).rename(columns={"treatment": "group"})
    merged = log.assign(group=log["group"].mask(log["subject"].duplicated(), ""))
    np.testing.assert_allclose(figures(merged), figures(log))


def test_a_subject_is_left_out_with_the_logs_reason(log):
    marked = log.assign(withdrawn="", reason="")
    marked.loc[30, ["withdrawn", "reason"]] = "yes", "used a steroid"
    trial = skinoct.analyse_trial(marked, leave_out=[{"column": "withdrawn", "whole_subject": True}])
    np.testing.assert_allclose(trial.differences[FIGURES], figures(log.query("subject != '003'")))
    assert set(trial.tables["left_out"]["reason"]) == {"used a steroid"}
    assert trial.tables["counted"].query("visits == 0")["subject"].tolist() == ["003"]


def test_two_rules_on_one_column_both_hold(log):
    plan = plan_from_options({"leave_out": ["subject=003", "Subject=004"]})
    np.testing.assert_allclose(figures(log, plan=plan), figures(log.query("subject not in ('003', '004')")))


def test_every_line_comes_back_from_its_options():
    lines = {
        "visits": ["Day -7", "none", "a, b"],
        "arms": ["none"],
        "area": [],
        "leave_out": [{"column": "qc", "values": ["bad, very", ""], "whole_subject": False}],
        "rename": [{"column": "treatment", "typed": "a=b", "meant": "c:d"}],
        "labels": {"score": "x = y"},
        "known": {"site": ["a, b", "c"]},
    }
    plan = Plan.from_data(lines)
    assert plan_from_options({line: options_of(line, value)[1::2] for line, value in plan.stated().items()}) == plan


@pytest.mark.parametrize(
    "name",
    [
        *("clean", "baseline-says-pre-treatment", "off-treatment-follow-up", "arms-under-product", "side-inside-site"),
        *("site-is-the-centre", "misspelt", "rescan", "three-fields-rotated", "lesional-against-clear"),
    ],
)
def test_the_shared_logs_give_their_planted_answers(run, shared_data, name, tmp_path, without_figures):
    command = ["stats", shared_data / "trial-logs" / f"{name}.csv", "--out", tmp_path]
    status, _, complaints = run(*command)
    assert (status, list(tmp_path.iterdir())) == (2, [])
    suggested = [shlex.split(line[line.rindex(" (--") + 2 : -1]) for line in complaints if "Suggested:" in line]
    assert run(*command, *(word for words in suggested for word in words))[0] == 0
    answered = (tmp_path / "estimates.csv").read_bytes()
    assert run(*command, "--fresh", "--accept")[0] == 0
    assert (tmp_path / "estimates.csv").read_bytes() == answered
    main, plain = (
        pd.read_csv(tmp_path / f"{table}.csv", keep_default_na=False) for table in ("estimates", "differences")
    )
    last = main[main["visit"] == main["visit"].iloc[-1]].set_index("treatment")
    planted = {"three-fields-rotated": {"Cream A": -10, "Cream B": 0}, "lesional-against-clear": {"lesional": 30}}
    assert last["estimate"].to_dict() == pytest.approx(planted.get(name, {"Active": -10}), abs=1.3)
    if name not in planted:
        assert (round(plain["difference"].iloc[-1], 2), plain["subjects"].iloc[-1]) == (-11.26, 11)
