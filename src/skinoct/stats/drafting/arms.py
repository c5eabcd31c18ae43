"""Questions about arms: which labels name one, whether areas change arms, the control, and randomisation."""

from collections import Counter, defaultdict
from itertools import combinations

from skinoct.errors import InputError
from skinoct.stats import suggesting as words
from skinoct.stats.design import Design, by_subject, named_arms, periods_of
from skinoct.stats.drafting.draft import Draft
from skinoct.stats.log import Log, listed
from skinoct.stats.plan import Plan
from skinoct.stats.questions import Answer

CONTROLS = ("placebo", "vehicle", "control", "untreated")
RANDOMISED = {"treatment": True, "group": False}
LEAST_SUBJECTS_A_STRATUM = 4


def settle_arms(draft: Draft) -> None:
    """Every label is an arm, unless an area has it at some visits and another label at others."""
    _settle_blank_arm(draft)
    rows, plan = draft.rows, draft.plan
    at = {visit: labels for (visit,), labels in rows.sets(plan.treatment, [plan.visit]).items()}
    areas = rows.sets(plan.treatment, (*plan.person, *plan.places, plan.period)).values()
    later = [at.get(visit, set()) for visit in plan.follow_ups or at]
    compared = next((labels for labels in later if len(labels) > 1), set()) or next(filter(None, later), set())
    held, shared = (Counter(label for own in areas for label in own if len(own) > least) for least in (0, 1))
    new = [label for label in rows.levels(plan.treatment) if label not in (*plan.arms, *plan.off_treatment)]
    passing = [label for label in new if label not in compared and 2 * shared[label] > held[label]]
    if passing or (new and plan.states("arms")):
        off = passing or new
        lines = {"arms": [*plan.arms, *(label for label in new if label not in off)]}
        are_off = Answer("No: each area stays in its own arm", lines | {"off_treatment": [*plan.off_treatment, *off]})
        are_arms = Answer("Yes", {"arms": [*plan.arms, *new]})
        text = f"Under {rows.named(plan.treatment)}, does {listed(off)} name an arm?"
        draft.ask(text, [are_off, are_arms] if passing else [are_arms, are_off])
    draft.default(arms=new, off_treatment=())
    alike = {visit: labels & set(draft.plan.arms) for visit, labels in at.items() if visit not in plan.off_visits}
    alike = {visit: labels for visit, labels in alike.items() if len(labels) == 1 < len(compared) and visit}
    # Everyone may have run in on the vehicle, or be followed up untreated.
    changed = {visit for (*_, visit), _ in _switching(rows, draft.plan)}
    if (off_visits := [visit for visit in alike if visit in changed]) and not plan.states("off_visits"):
        answers = [Answer("Yes: each area stays in its own arm", {"off_visits": off_visits})]
        text = f"At {listed(off_visits)}, every area has the same label. Is that a run-in or a follow-up off treatment?"
        draft.ask(text, [*answers, Answer("No", {"off_visits": []})])


def _settle_blank_arm(draft: Draft) -> None:
    """An area that was followed up with nothing written for it is a control, or a gap in the log."""
    rows, plan = draft.rows, draft.plan
    area = (*plan.person, *plan.places, plan.period)
    labelled, treated = rows.sets(plan.treatment, area), rows.sets(plan.treatment, [plan.visit])
    for name, own, (visit,) in zip(rows.row_names(), rows.keys(area), rows.keys([plan.visit]), strict=True):
        if own not in labelled and (visit,) in treated and visit in (plan.follow_ups or [visit]):
            rename = {"column": plan.treatment, "typed": "", "meant": "Untreated"}
            rule = draft.leaving_out(plan.treatment, [""])
            answers = [Answer("It is untreated", {"rename": [rename]}), Answer("Leave it out", rule)]
            text = f"The area of {name} has nothing under {rows.named(plan.treatment)} at any visit. What is it?"
            draft.ask(text, answers if len(rows.levels(plan.treatment)) == 1 else answers[::-1])
            break


def _switching(rows: Log, plan: Plan) -> list[tuple[tuple[str, ...], set[str]]]:
    """List each visit, with its arms, of the areas whose arms at two visits have none in common."""
    named, given = rows.only(map(bool, named_arms(rows, plan))), defaultdict(list)
    for key, labels in named.sets(plan.treatment, (*plan.person, *plan.places, plan.period, plan.visit)).items():
        given[key[:-1]].append((key, labels))
    switched = [own for own in given.values() if any(a.isdisjoint(b) for (_, a), (_, b) in combinations(own, 2))]
    return [] if plan.treatment in plan.area else [visit for own in switched for visit in own]


def settle_crossover(draft: Draft) -> None:
    rows, plan = draft.rows, draft.plan
    named = rows.only(map(bool, named_arms(rows, plan)))
    for key, labels in named.sets(plan.treatment, plan.occasion).items():
        if len(labels) > 1:
            raise InputError(
                f"subject {key[len(plan.person) - 1]} has {' and '.join(sorted(labels))} on one area at "
                f"{key[-1] or 'once'}; correct the log, or give the plan the columns that tell the areas apart"
            )
    subjects = list(dict.fromkeys(key[len(plan.person) - 1] for key, _ in _switching(rows, plan)))
    if subjects and not plan.states("crossover"):
        answers = [Answer("It is a crossover", {"crossover": True})]
        answers += [Answer("No: each area stays in its first arm", {"crossover": False})]
        text = f"Some areas go from one arm to another (subject {listed(subjects[:4])}). Is it a crossover?"
        draft.ask(text, answers if 3 * len(subjects) > len(set(named.keys(plan.person))) else answers[::-1])
    plan = draft.plan
    if plan.crossover and not (subjects or plan.period):
        raise InputError("the plan is for a crossover, but no area goes from one arm to another")
    if plan.period and not plan.crossover:
        draft.ask(f"Is it a crossover, with {plan.period} for its periods?", [Answer("Yes", {"crossover": True})])
    elif plan.crossover and plan.baseline and not plan.period:
        # A first visit that is a whole period by itself is no baseline.
        periods = periods_of(rows, plan.updated(baseline=""))
        if periods and periods[0].visits == (plan.baseline,):
            draft.state(baseline="")


def settle_control(draft: Draft) -> None:
    rows, plan = draft.rows, draft.plan
    named = [arm for arm in plan.arms if arm.casefold() in CONTROLS]
    if len(plan.arms) < 2:
        draft.state(control="")
    elif not plan.states("control") and len(named) == 1:
        draft.state(control=named[0])
    elif plan.control not in plan.arms:
        followed = {arm for arm, visit in rows.keys([plan.treatment, plan.visit]) if visit in plan.follow_ups}
        likely = sorted(words.controls_first(plan.arms), key=lambda arm: len(followed) > 1 and arm not in followed)
        draft.ask_for("control", "Which arm is the control, that the others are compared with?", likely)


def settle_model(draft: Draft) -> None:
    """Settle the rest from the design alone: no measured value has a say."""
    rows, plan = draft.rows, draft.plan
    if len(plan.arms) > 1 and plan.baseline and not plan.states("adjust_for_baseline"):
        if (declared := RANDOMISED.get("group" if plan.treatment == plan.group else plan.treatment)) is not None:
            draft.state(adjust_for_baseline=declared)
        else:
            answers = [Answer("Yes: adjust for the baseline", {"adjust_for_baseline": True})]
            answers += [Answer("No, they differ by nature: compare plain changes", {"adjust_for_baseline": False})]
            is_likely = words.hints(rows, plan.treatment, words.ALLOTTED)
            is_likely &= not words.NATURAL.search(f"{plan.treatment} {plan.control}")
            draft.ask("Were the arms allotted at random?", answers if is_likely else answers[::-1])
    design = Design(draft.log, draft.plan)
    parts = sorted(set(design.rows["part"][design.informative])) if plan.by else [""]
    for line, choices in (("primary_arm", design.compared_arms), ("primary_level", parts)):
        stated = getattr(plan, line)
        if stated not in ("", *choices, *(plan.arms if line == "primary_arm" else ())) and any(choices):
            raise InputError(f"the plan's {line} is {stated}; give one of {listed(choices)}")
        draft.state(**{line: stated if stated in choices else "".join(choices[:1])})
    defaults = ("covariates", "correlate", "log_scale", "unequal_variances", "statuses", "min_coverage", "leave_out")
    draft.default(strata=_strata(design), **{line: getattr(plan, line) for line in defaults})


def _strata(design: Design) -> list[str]:
    """List the columns of centres and groups, if each subject has one and each of them has several arms."""
    log, plan, strata = design.log.only(design.kept), design.plan, []
    arms = design.rows["treatment"][design.kept].tolist()
    for column in dict.fromkeys(("site", plan.numbered_within, plan.group)):
        levels = log.levels(column)
        if column in (plan.treatment, plan.by, *plan.covariates) or len(levels) < 2 or log.varies(column, plan.person):
            continue
        labels = by_subject(log, plan, column)
        pairs = {(label, arm) for label, arm in zip(labels, arms, strict=True) if arm}
        large = len(set(log.keys(plan.person))) >= LEAST_SUBJECTS_A_STRATUM * len(levels)
        if large and "" not in labels and len(pairs) > max(len(levels), len(plan.arms)):
            strata.append(column)
    return strata
