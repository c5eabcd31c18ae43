"""Logs whose design was once guessed wrongly, and what may never change a confirmed plan's answer."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import skinoct
from skinoct.report.pages.trial import trial_files
from skinoct.stats.cautions import cautions
from skinoct.stats.methods_text import statistics_paragraph

WEEKS, EFFECT = ("Baseline", "Week 4", "Week 8"), ((0, 0, 0), (0, -3, -6))
FIGURES = ["estimate", "low", "high", "p", "p_adjusted"]


def parallel(arms=("Vehicle", "Active"), visits=WEEKS, effects=EFFECT, size=12, anew=False, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for number, (arm, own) in enumerate(zip(arms, effects, strict=True)):
        for subject, level in enumerate(rng.normal(20, 3, size), 1 + (not anew) * number * size):
            rows += [
                (subject, visit, arm, level + effect + rng.normal()) for visit, effect in zip(visits, own, strict=True)
            ]
    return pd.DataFrame(rows, columns=["subject", "visit", "treatment", "tewl"])


def asked_and_accepted(table, **lines):
    with pytest.raises(skinoct.InputError, match="accept"):
        skinoct.analyse_trial(table, ["tewl"], **lines)
    return skinoct.analyse_trial(table, ["tewl"], accept=True, **lines)


def primary(trial):
    (row,) = trial.differences.query("primary").to_dict("records")
    return row


@pytest.mark.parametrize(
    ("heading", "arms", "randomised"),
    [
        ("treatment", ("Normal saline", "Botulinum toxin"), True),
        ("group", ("Healthy", "Psoriasis"), False),
        ("Diagnosis", ("Control", "Atopic dermatitis"), False),
        ("Skin", ("Non-lesional", "Lesional"), False),
        ("Product", ("Placebo", "Cream"), True),
    ],
)
def test_the_baseline_is_adjusted_for_only_in_randomised_arms(heading, arms, randomised):
    trial = asked_and_accepted(parallel(arms).rename(columns={"treatment": heading}))
    assert (trial.plan.control, trial.plan.adjust_for_baseline) == (arms[0], randomised)
    assert primary(trial)["estimate"] == pytest.approx(-6, abs=1.5)


def test_a_heading_that_is_given_as_the_group_is_not_randomised():
    table = parallel(("Control", "Eczema")).rename(columns={"treatment": "Diagnosis"})
    assert not skinoct.analyse_trial(table, ["tewl"], group="Diagnosis").plan.adjust_for_baseline
    asked_and_accepted(table, treatment="Diagnosis")


@pytest.mark.parametrize(
    "visits",
    [
        ("Baseline", "Immediately after", "24 h", "Day 7"),
        ("T0", "T30min", "T2h", "D1"),
        ("Tag 0", "Tag 3", "Woche 2", "Monat 1"),
        ("J0", "J7", "J28", "M3"),
        ("Pre", "Week 2", "Month 1", "Follow-up"),
    ],
)
def test_the_suggested_order_does_not_depend_on_the_rows(visits):
    table = parallel(visits=visits, effects=((0,) * 4, (0, -1, -3, -6))).sample(frac=1, random_state=1)
    trial = asked_and_accepted(table)
    assert (trial.plan.visits, trial.plan.baseline, primary(trial)["visit"]) == (visits, visits[0], visits[-1])


@pytest.mark.parametrize("extra", ["Unscheduled", "Week 99"])
def test_an_unscheduled_visit_is_not_suggested_for_the_primary_test(extra):
    table = parallel(visits=(*WEEKS, extra), effects=((0,) * 4, (0, -3, -6, -1)))
    assert primary(asked_and_accepted(table.query("visit != @extra or subject % 4 == 0")))["visit"] == "Week 8"


def test_rows_of_means_are_not_subjects():
    table = parallel()
    means = table.groupby(["treatment", "visit"], as_index=False)["tewl"].mean()
    both = pd.concat([table, means.assign(subject="Mean " + means["treatment"])])
    assert primary(asked_and_accepted(both)) == primary(skinoct.analyse_trial(table, ["tewl"]))


def test_repeats_that_are_numbered_through_lesions_and_clear_skin_are_asked_about():
    table = pd.concat([parallel().assign(skin=skin, repeat=at) for at, skin in enumerate(("lesional", "clear"))])
    assert asked_and_accepted(table).plan.by == "skin"


def test_an_arm_that_was_alone_is_not_the_control_of_those_that_come_later():
    table = parallel()
    alone = skinoct.analyse_trial(table.query("treatment == 'Active'"), ["tewl"]).plan
    assert asked_and_accepted(table, plan=alone).plan.control == "Vehicle"


def test_a_treated_first_visit_is_no_baseline_where_a_column_holds_that():
    table = parallel(visits=(1, 2, 3), effects=((0,) * 3, (-6,) * 3)).rename(columns={"visit": "period"})
    table["base"] = (table.groupby("subject")["tewl"].transform("mean") + 6 * table.eval("subject > 12")).round()
    assert primary(asked_and_accepted(table))["estimate"] == pytest.approx(-6, abs=1)


def test_a_positive_control_is_not_the_control():
    table = parallel(("Blank", "Test cream", "Positive control"), effects=(*EFFECT, EFFECT[1]))
    assert asked_and_accepted(table).plan.control == "Blank"


def test_one_number_is_one_person_unless_it_has_two_sexes():
    table = parallel(anew=True)
    assert primary(asked_and_accepted(table))["paired"]
    table["Gender"] = np.where((table["subject"] + (table["treatment"] == "Active")) % 2, "F", "M")
    row = primary(asked_and_accepted(table))
    assert (row["paired"], row["subjects"]) == (False, 24)


def test_healthy_controls_who_were_scanned_once_stay_in_the_means_and_figures(without_figures):
    table = parallel(("Control", "Psoriasis"), effects=((0, 0, 0), (10, 7, 4))).rename(columns={"treatment": "group"})
    trial = skinoct.analyse_trial(table.query("group == 'Psoriasis' or visit == 'Baseline'"), ["tewl"])
    at_first = trial.tables["means"].query("visit == 'Baseline'").set_index("treatment")["mean"]
    assert at_first.to_dict() == pytest.approx(
        table.query("visit == 'Baseline'").groupby("group")["tewl"].mean().to_dict()
    )
    assert trial.tables["changes"].query("primary")["mean"].item() == pytest.approx(-6, abs=1)
    words = trial_files(trial)["figures/tewl-values.png"].decode()
    assert all(text in words for text in ("Control", "12 / 12", "0 / 12"))


def test_a_log_that_gains_its_arms_after_the_plan_was_confirmed_is_asked_about():
    table = parallel()
    blind = skinoct.analyse_trial(table.drop(columns="treatment"), ["tewl"]).plan
    assert primary(asked_and_accepted(table, plan=blind)) == primary(skinoct.analyse_trial(table, ["tewl"]))


def test_an_endpoint_with_no_scan_that_counts_does_not_stop_the_others():
    trial = skinoct.analyse_trial(parallel().assign(ra_um=np.nan), ["tewl", "ra_um"])
    assert set(trial.differences["measure"]) == {"tewl"}
    assert cautions(trial) == ["ra_um is not analysed, since no scan counts for it: no value (72)."]


NAMES = st.sampled_from(
    ["Normal saline", "Healthy", "placebo", "Positive control", "Z", "Activ", "Active", "Untreated", "0"]
)
HEADINGS = st.sampled_from(["Diagnosis", "Woche", "Product", "Skin", "Volunteer", "sex", "exclude", "Centre", "group"])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(0, 1000),
    st.booleans(),
    st.lists(NAMES, min_size=3, max_size=3, unique=True),
    st.lists(HEADINGS, min_size=3, max_size=3, unique=True),
)
def test_names_order_and_further_endpoints_never_change_a_confirmed_primary_result(seed, paired, arms, headings):
    rng, before = np.random.default_rng(seed), ("Vehicle", "Cream A", "Cream B")
    table = parallel(before, effects=(*EFFECT, EFFECT[0]), size=9, anew=paired, seed=seed)
    table.loc[rng.random(len(table)) < 0.12, "tewl"] = np.nan
    plan = skinoct.analyse_trial(table, ["tewl"], accept=True).plan
    expected = primary(skinoct.analyse_trial(table, plan=plan))

    new = dict(zip((*before, "subject", "visit", "treatment"), (*arms, *headings), strict=True))
    table = table.assign(erythema=rng.normal(10, 1, len(table)) + 9 * (table["treatment"] == "Vehicle"))
    table = table.replace({"treatment": new}).rename(columns=new).sample(frac=1, random_state=seed)
    lines = {line: new[getattr(plan, line)] for line in ("subject", "visit", "treatment", "control", "primary_arm")}
    lines |= {line: [new[name] for name in getattr(plan, line)] for line in ("arms", "area")}
    found = primary(skinoct.analyse_trial(table, ["erythema", "tewl"], skinoct.Plan.from_data(plan.stated() | lines)))
    assert [found[name] for name in FIGURES] == pytest.approx([expected[name] for name in FIGURES], rel=1e-6)


def test_a_sound_trial_has_no_caution():
    assert sum(bool(cautions(skinoct.analyse_trial(parallel(seed=seed), ["tewl"]))) for seed in range(20)) == 0


@pytest.mark.parametrize(("row", "factor", "place"), [(71, 10, "24 at Week 8"), (3, 0.1, "2 at Baseline")])
def test_a_value_far_from_the_rest_is_named(row, factor, place):
    table = parallel()
    table.loc[row, "tewl"] *= factor
    (caution,) = cautions(skinoct.analyse_trial(table, ["tewl"]))
    assert f"subject {place}" in caution


def test_a_treatment_that_hides_the_dej_is_a_caution_beside_the_headline(without_figures):
    table = parallel(size=20).rename(columns={"tewl": "epidermis_um"}).assign(status="ok")
    thickest = table.query("treatment == 'Active' and visit == 'Week 8'")["epidermis_um"].nlargest(11).index
    table.loc[thickest, ["epidermis_um", "status"]] = np.nan, "not_measurable"
    page = trial_files(skinoct.analyse_trial(table))["report.html"]
    caution = page.split('<p class="caution">')[-1].split("</p>")[0]
    assert all(text in caution for text in ("11 of 20 in Active", "0 of 20 in Vehicle", "not measurable (11)"))


def test_the_methods_say_only_what_was_done_and_to_whom():
    table = parallel(size=15).assign(status="ok")
    plain = statistics_paragraph(skinoct.analyse_trial(table, ["tewl"]))
    assert "30 subjects of 30" in plain
    assert not [text for text in ("averag", "missing at random", "left out", "excluded", "Logarithm") if text in plain]
    table = table.assign(
        age=(30 + table["subject"] * 7 % 23).where(table["subject"] % 3 > 0), epidermis_um=table["tewl"]
    )
    table.loc[1, "status"] = "excluded"
    table.loc[11, "status"] = "excluded"
    rules = [{"column": "subject", "values": ["2"]}]
    text = statistics_paragraph(skinoct.analyse_trial(table, covariates=["age"], leave_out=rules))
    told = ("19 subjects of 30", "a covariate is missing (10)", "plan left out 3", "Reviewers excluded 2", "at random")
    assert not [words for words in told if words not in text]


def test_figures_place_visits_by_their_time():
    from skinoct.report.figures.trial import course_figure

    trial = skinoct.analyse_trial(parallel(visits=("Baseline", "Week 2", "Week 12")), ["tewl"])
    assert course_figure(trial.endpoints["tewl"], "", "value").axes[0].get_xticks().tolist() == [0, 1, 6]
