"""Questions about labels: those that leave rows out, those that may be slips, and those that are new."""

from collections import defaultdict

from skinoct.errors import InputError
from skinoct.stats import suggesting
from skinoct.stats.counting import left_out
from skinoct.stats.drafting.draft import Draft
from skinoct.stats.log import Log, listed
from skinoct.stats.plan import LeaveOut, Plan
from skinoct.stats.questions import Answer
from skinoct.stats.spelling import likeness, looks_misspelt, spelling_key, usual_spellings
from skinoct.stats.suggesting import NO, YES, is_one_of
from skinoct.stats.timing import days_of

# Under these headings, plain yes and no are obeyed. Each gives the labels that leave a row out.
MARKS = {"use": NO, "include": NO, "included": NO, "exclude": YES, "excluded": YES}
WHOLE_SUBJECT = "_subject"
REASONS = ("reason", "notes", "note", "comment", "comments")
# A label is rare if another is over this many times as common.
RARE = 4
# Past this many, visits are not named alike, and no renaming will do.
MOST_STRAY_VISITS = 4


def _unconfirmed(draft: Draft, column: str, labels: list[str]) -> list[str]:
    plan = draft.plan
    confirmed = [*plan.known.get(column, ()), *(rename.meant for rename in plan.rename if rename.column == column)]
    confirmed += [label for rule in plan.leave_out if rule.column == column for label in rule.values or ()]
    confirmed += {plan.visit: plan.visits, plan.treatment: (*plan.arms, *plan.off_treatment)}.get(column, ())
    key = str if column == plan.subject else spelling_key
    keys = set(map(key, confirmed))
    return [label for label in labels if key(label) not in keys]


def settle_leaving_out(draft: Draft) -> None:
    log, ruled = draft.log, {rule.column: rule for rule in draft.plan.leave_out}
    for rule in draft.plan.leave_out:
        for value in set(rule.values or ()) - set(draft.plan.known.get(rule.column, ())):
            if value and log.label(rule.column, value) is None and not is_one_of(value, YES + NO):
                choices = listed(log.levels(rule.column))
                raise InputError(f"no row has {value} under {rule.column}, to leave out; give one of {choices}")
    others = [name for name in (*ruled, *draft.free_columns) if name not in _design_columns(draft.plan)]
    for column in sorted(others, key=lambda name: name.removesuffix(WHOLE_SUBJECT) not in MARKS):
        rule = ruled.get(column) or LeaveOut(column=column, values=(), whole_subject=column.endswith(WHOLE_SUBJECT))
        if rule.values is not None:
            _settle_marks(draft, rule, is_stated=column in ruled)
    reasons = [name for name in REASONS if name in log.typed_columns and draft.plan.leave_out]
    draft.default(**{"reason": reasons[0]} if reasons else {})


def _settle_marks(draft: Draft, rule: LeaveOut, is_stated: bool) -> None:
    """Ask about the labels of one column that may leave out rows which no rule leaves out yet."""
    column, plan = rule.column, draft.plan
    endpoints = list(filter(None, map(draft.log.column, plan.measures)))
    rows = zip(left_out(draft.log, plan)[0], draft.log.keys(endpoints), strict=True)
    kept = draft.log.only(not cause and (any(values) or not endpoints) for cause, values in rows)
    marks = [mark for mark in suggesting.rejecting_labels(kept, column) if mark or not is_stated]
    labels, marks = _unconfirmed(draft, column, kept.levels(column)), _unconfirmed(draft, column, marks)

    refusals = MARKS.get(column.removesuffix(WHOLE_SUBJECT))
    is_plain = all(is_one_of(label, YES + NO) for label in labels) and "" not in marks
    if refusals and is_plain and not (is_stated or plan.is_confirmed):
        draft.state(
            **draft.leaving_out(column, [label for label in labels if is_one_of(label, refusals)], rule.whole_subject)
        )
        return
    # A rule that names nothing keeps every row, until the column's labels have been recorded.
    if is_stated and not rule.values and column not in plan.known:
        return
    is_watched = (is_stated and column in plan.known) or (refusals and not is_stated)
    if doubtful := marks or (labels if is_watched else []):
        keep = Answer("Keep them", {"known": {column: doubtful}})
        leave = [Answer("Leave out those scans", draft.leaving_out(column, doubtful))]
        leave.insert(
            not rule.whole_subject, Answer("Leave out their subjects", draft.leaving_out(column, doubtful, True))
        )
        text = f"The column {kept.named(column)} has {listed(doubtful)}. Are those rows to be left out?"
        draft.ask(text, [*leave, keep] if marks and set(marks) < set(kept.labels(column)) else [keep, *leave])


def _design_columns(plan: Plan) -> list[str]:
    named = (plan.subject, plan.visit, plan.treatment, plan.group, plan.by, plan.period, plan.numbered_within)
    usual = ("visit", "treatment", "group", "site", "side")
    return [name for name in dict.fromkeys((*named, *usual, *plan.area, *plan.strata)) if name]


def _ask_if_slip(draft: Draft, column: str, typed: str, others: list[str], is_likely: bool) -> None:
    keep = Answer("It is right as it stands", {"known": {column: [typed]}})
    renames = [
        Answer(f"Read it as {meant}", {"rename": [{"column": column, "typed": typed, "meant": meant}]})
        for meant in others
    ]
    text = f"Under {draft.log.named(column)}, is {typed} a label of its own?"
    draft.ask(text, [renames[0], keep, *renames[1:]] if is_likely else [keep, *renames])


def check_filled(log: Log, column: str) -> None:
    if column and "" in (labels := log.labels(column)):
        name = log.row_names()[labels.index("")]
        raise InputError(f"{name} has no {column}, though other scans have; fill it in, or exclude the scan")


def settle_subjects_spelling(draft: Draft) -> None:
    subject = draft.plan.subject
    if found := _unconfirmed(draft, subject, list(filter(suggesting.SUMMARY.match, draft.rows.levels(subject)))):
        answers = [
            Answer("No: leave them out", draft.leaving_out(subject, found)),
            Answer("Yes", {"known": {subject: found}}),
        ]
        draft.ask(f"Are {listed(found)} subjects?", answers)
    for column in draft.plan.person:
        check_filled(draft.rows, column)
    usual = usual_spellings(draft.rows.labels(subject))
    for typed in _unconfirmed(draft, subject, [typed for typed, meant in usual.items() if typed != meant]):
        _ask_if_slip(draft, subject, typed, [usual[typed]], is_likely=True)


def _holders(log: Log, column: str, of: tuple[str, ...]) -> dict[str, set[tuple[str, ...]]]:
    """Say who has each label, with the commonest label first."""
    found = defaultdict(set)
    for label, holder in zip(log.labels(column), log.keys(of), strict=True):
        if label:
            found[label].add(holder)
    return dict(sorted(found.items(), key=lambda item: -len(item[1])))


def settle_spellings(draft: Draft) -> None:
    """Ask about each label that is nearly a commoner one, and each that is new since the plan was confirmed."""
    plan = draft.plan
    check_filled(draft.rows, plan.visit)
    covariates = [name for name in plan.covariates if not draft.rows.is_numeric(name)]
    for column in dict.fromkeys((*_design_columns(plan)[1:], *covariates)):
        rows = draft.rows
        areas = _holders(rows, column, (*plan.person, *(name for name in ("site", "side") if name != column)))
        slips = (_stray_visits if column == plan.visit else _misspelt)(draft, column)
        for label in _unconfirmed(draft, column, list(areas)):
            if meant := slips.get(label):
                _ask_if_slip(draft, column, label, meant, is_likely=2 * len(areas[label]) <= len(areas[meant[0]]))
            elif plan.is_confirmed and column in plan.known and column not in (plan.visit, plan.treatment):
                _ask_if_slip(draft, column, label, [other for other in areas if other != label], is_likely=False)


def _misspelt(draft: Draft, column: str) -> dict[str, list[str]]:
    """Give the labels that each could be a slip for: it is spelt nearly like them, or is an arm of hardly anyone."""
    rows, plan, slips = draft.rows, draft.plan, {}
    occasions, people = _holders(rows, column, (*plan.person, plan.visit)), _holders(rows, column, plan.person)
    areas, most = _holders(rows, column, (*plan.person, "site", "side")), max(map(len, people.values()), default=0)
    for position, label in enumerate(labels := list(occasions)):
        commoner = [other for other in labels[:position] if occasions[other].isdisjoint(occasions[label])]
        far_commoner = [other for other in labels[:position] if RARE * len(occasions[label]) < len(occasions[other])]
        meant = [other for other in dict.fromkeys(commoner + far_commoner) if looks_misspelt(label, other)]
        is_rare_arm = column == plan.treatment and RARE * len(people[label]) < most
        if not meant and is_rare_arm and not suggesting.OFF.match(label):
            meant = commoner
        slips[label] = sorted(meant, key=lambda other: (not areas[label] <= areas[other], -likeness(label, other)))
    return slips


def _stray_visits(draft: Draft, column: str) -> dict[str, list[str]]:
    """Give the commoner visits that each could be another name of, since no area has both."""
    areas, slips = _holders(draft.rows, column, (*draft.plan.person, "site", "side")), dict[str, list[str]]()
    days = days_of(list(areas))
    for stray in _unconfirmed(draft, column, visits := list(areas)):
        earlier = visits[: visits.index(stray)]
        if meant := [other for other in earlier if other not in slips and areas[other].isdisjoint(areas[stray])]:
            gaps = {other: abs(days[other] - days[stray]) if {other, stray} <= set(days) else 0 for other in meant}
            slips[stray] = sorted(meant, key=lambda other: (gaps[other], -likeness(stray, other)))
    if len(slips) > MOST_STRAY_VISITS:
        raise InputError(
            f"few subjects share a visit ({listed(list(slips)[:3])} and others); name each visit alike for every "
            "subject and not by its date, or list the visits in the plan"
        )
    return slips


def record_labels(draft: Draft) -> None:
    """Keep the labels that the plan was confirmed with, so that a later one is asked about."""
    plan = draft.plan
    others = [*(rule.column for rule in plan.leave_out if rule.values is not None), *plan.strata]
    others += [name for name in plan.covariates if not draft.rows.is_numeric(name)]
    watched = [
        name for name in (*_design_columns(plan), *others) if name not in (plan.subject, plan.visit, plan.treatment)
    ]
    draft.state(known={name: draft.rows.levels(name) for name in watched if name in draft.log.names})
    # A confirmed rule stays valid when its rows have gone.
    draft.state(known={rule.column: rule.values for rule in plan.leave_out if rule.values})
