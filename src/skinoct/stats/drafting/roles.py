"""Questions about columns: which names the person, the visit and the arm, and what else tells rows apart."""

from collections import Counter

from skinoct.errors import InputError
from skinoct.stats import suggesting as words
from skinoct.stats.design import named_arms, sites_of
from skinoct.stats.drafting.draft import Draft
from skinoct.stats.log import listed
from skinoct.stats.questions import Answer
from skinoct.stats.timing import days_of

PLACES = ("site", "side")
# What holds for more than this share of subjects or areas is the design, and not a slip.
SLIPS = 0.25
# Ages in one trial can differ by a birthday or two.
MOST_YEARS = 2
# A column of numbers with more levels than this is an age or a score, and names no arms.
MOST_NUMBERED_ARMS = 4


def settle_subject(draft: Draft) -> None:
    if draft.plan.states("subject") or "subject" in draft.log.names:
        draft.default(subject="subject")
    elif found := words.subject_columns(draft.log, draft.free_columns):
        draft.ask_for("subject", "Which column names the person?", found)
    else:
        raise InputError("the scans have no subject column; add one to the visit log")


def settle_numbering(draft: Draft) -> None:
    """Ask whether subjects are numbered anew, where many would otherwise have two sexes or two ages."""
    rows, subject = draft.rows, draft.plan.subject
    personal = list(filter(words.PERSONAL.search, rows.typed_columns))

    def holds_several_people(*person: str) -> bool:
        conflicts = (list(map(_conflict, rows.sets(name, person).values())) for name in personal)
        return any(sum(own) > SLIPS * len(own) for own in conflicts)

    if not draft.plan.states("numbered_within") and holds_several_people(subject):
        found = [name for name in (*draft.categories, draft.plan.treatment) if name not in personal]
        if found := [name for name in found if not holds_several_people(name, subject)]:
            text = "Many subjects have two sexes or two ages. Within which column are they numbered anew?"
            found = words.ranked(rows, found, words.CENTRE, words.CONTROL)
            draft.ask_for("numbered_within", text, [*found, ""], "None: one number is one person")


def _conflict(labels: set[str]) -> bool:
    ages = [int(label) for label in labels if label.isdecimal() and int(label) > MOST_YEARS]
    return max(ages) - min(ages) > MOST_YEARS if ages else len(labels) > 1


def _splitting(draft: Draft, within: tuple[str, ...]) -> list[str]:
    """List the free columns whose labels tell apart rows that these columns do not."""
    rows, categories = draft.rows, draft.categories

    def is_of_labels(column: str) -> bool:
        if rows.is_numeric(column):
            # Numbered visits or fields are much the same for everyone, and measurements are not.
            is_alike = len(rows.levels(column)) < 1.5 * max(map(len, rows.sets(column, within).values()))
            return is_alike or bool(words.TIME.search(column))
        days = days_of(rows.levels(column))
        return column in categories or any(
            len({days.get(label) for label in own}) > 1 for own in rows.sets(column, within).values()
        )

    if len(set(rows.keys(within))) == len(rows):
        return []
    return [name for name in draft.free_columns if rows.varies(name, within) and is_of_labels(name)]


def settle_visit(draft: Draft) -> None:
    rows, plan = draft.rows, draft.plan
    if rows.levels("visit") and "visit" in draft.free_columns:
        draft.default(visit="visit")
    elif not plan.states("visit"):
        found = _splitting(draft, (*plan.person, *PLACES, *plan.area, plan.treatment or "treatment", "repeat"))
        if likely := words.visit_columns(rows, found):
            draft.ask_for("visit", "Which column names the visit?", [*likely, *found, ""], "None: there is one visit")


def settle_treatment(draft: Draft) -> None:
    rows, plan = draft.rows, draft.plan
    area = (*plan.person, *PLACES)
    has_blank_arm = 0 < len(rows.sets("treatment", area)) < (1 - SLIPS) * len(set(rows.keys(area)))
    if plan.states("treatment") or rows.varies("treatment", [plan.visit]) or has_blank_arm:
        return draft.default(treatment="treatment")
    found = [name for name in dict.fromkeys((*draft.categories, *plan.person[:-1])) if _could_be_arms(draft, name)]
    if (plan.group or "group" in found) and not any(map(words.ALLOTTED.search, found)):
        return draft.state(treatment=plan.group or "group")
    found += [plan.group] * bool(plan.group)
    unlikely = [name for name in found if words.PERSONAL.search(name) or words.hints(rows, name, words.CENTRE)]
    likely = words.ranked(rows, [name for name in found if name not in unlikely], words.CONTROL, words.ALLOTTED)
    if found:
        return draft.ask_for("treatment", "Which column names the arms to compare?", [*likely, "", *unlikely], "None")
    return draft.state(treatment="treatment") if len(rows.levels("treatment")) == 1 else None


def _could_be_arms(draft: Draft, column: str) -> bool:
    rows, plan = draft.rows, draft.plan
    if column in ("side", "repeat", *plan.covariates, *plan.strata) or not rows.varies(column, [plan.visit]):
        return False
    if column == "site":
        people = rows.keys(plan.person)
        return len(set(zip(people, sites_of(rows.labels(column)), strict=True))) > len(set(people))
    is_steady = rows.varies(column, (*plan.person, *PLACES)) <= SLIPS
    if rows.is_numeric(column) and not words.ALLOTTED.search(column):
        return is_steady and len(rows.levels(column)) <= MOST_NUMBERED_ARMS
    # The arms may differ within subjects who have no column for their areas, but then they do so at every visit.
    return (
        is_steady or rows.varies(column, (*plan.person, plan.visit)) > 0.5 or words.hints(rows, column, words.ALLOTTED)
    )


def settle_areas(draft: Draft) -> None:
    """Take `site` and `side` to tell areas apart, and ask who is who where a subject is still in two arms at once."""
    rows, plan = draft.rows, draft.plan
    places = [name for name in (*(() if plan.states("area") else PLACES), plan.by) if rows.varies(name, plan.person)]
    draft.state(area=list(dict.fromkeys([*plan.area, *places])))
    plan, arms_at = draft.plan, rows.sets(plan.treatment, [plan.visit])
    mixed = rows.only(len(arms_at.get(visit, ())) > 1 for visit in rows.keys([plan.visit]))
    if mixed.varies(plan.treatment, plan.occasion) > SLIPS:
        apart = [name for name in draft.categories if not mixed.varies(plan.treatment, (*plan.occasion, name))]
        apart = [
            name for name in apart if name != "repeat" and not mixed.varies(name, (*plan.occasion, plan.treatment))
        ]
        roles = [role for name in apart for role in _roles(draft, name) if "repeat" not in role.lines]
        same = Answer("One person has both arms", {"area": [*plan.area, plan.treatment]})
        anew = Answer("Subjects are numbered anew in each arm", {"numbered_within": plan.treatment})
        sizes = list(map(len, rows.sets(plan.subject, [plan.treatment]).values()))
        are_people = words.PEOPLE.search(plan.treatment) or min(sizes) < (1 - SLIPS) * max(sizes)
        text = "Subjects are in two arms at one visit, and no side or site tells them apart. Why?"
        draft.ask(text, [*roles[:1], *((anew, same) if are_people else (same, anew)), *roles])


def _roles(draft: Draft, column: str) -> list[Answer]:
    """List the parts that a column could play in telling rows apart, with the likeliest first."""
    rows, plan, name = draft.rows, draft.plan, draft.rows.named(column)
    roles = {
        words.TIME: Answer(f"{name} names the visit", {"visit": column}),
        words.PLACE: Answer(f"{name} tells a subject's areas apart", {"area": [*plan.area, column]}),
        words.PERIOD: Answer(f"{name} is a crossover's period", {"period": column, "crossover": True}),
        words.CENTRE: Answer(f"Subjects are numbered anew in each {name}", {"numbered_within": column}),
        words.REPEAT: Answer("They are repeats, to be averaged", {"repeat": ""}),
    }
    if plan.visit or rows.varies(plan.treatment, plan.occasion):
        del roles[words.TIME]
    answers = [roles[own] for own in sorted(roles, key=lambda own: not own.search(column))]
    if rows.varies(column, plan.occasion) > SLIPS and not (plan.visit and words.TIME.search(column)):
        return answers
    rarest = Counter(filter(None, rows.labels(column))).most_common()[-1][0]
    leave = Answer(f"Leave out the scans with {rarest}", draft.leaving_out(column, [rarest]))
    return [*[leave] * words.is_one_of(rarest, words.NO + words.OTHER_NO), roles[words.REPEAT], leave, *answers]


def settle_other_columns(draft: Draft) -> None:
    """Scans of one area at one visit are averaged, so ask about each column that tells them apart."""
    if draft.rows.levels("repeat"):
        draft.default(repeat="repeat")
    while (plan := draft.plan).repeat or not plan.states("repeat"):
        rows = draft.rows
        # Scans may be numbered straight through a subject's lesions and clear skin, or through several fields.
        numbered = [
            name
            for name in _splitting(draft, plan.occasion)
            if words.PLACE.search(name) or words.hints(rows, name, words.NATURAL)
        ]
        if not (found := _splitting(draft, (*plan.occasion, plan.repeat)) or numbered):
            break
        column = max(found, key=lambda name: rows.varies(name, plan.occasion))
        labels = listed(rows.levels(column)[:4])
        text = f"Rows of one subject, area and visit differ in {rows.named(column)} ({labels}). Why?"
        draft.ask(text, _roles(draft, column))
    rows = draft.rows
    for position, column in enumerate(plan.places):
        filled = rows.sets(column, within := (*plan.person, *plan.places[:position]))
        for name, key, label in zip(rows.row_names(), rows.keys(within), rows.labels(column), strict=True):
            if not label and key in filled:
                raise InputError(f"{name} has no {column}, though other scans have; fill it in")


def settle_parts(draft: Draft) -> None:
    """Sites that share an arm within a subject may be one lesion and another, or the face and the arm."""
    rows, plan = draft.rows, draft.plan
    groups = [name for name in (*draft.free_columns, plan.treatment) if name == "group" and rows.levels(name)]
    if groups and not rows.varies("group", plan.person):
        draft.default(group="group")
    arms = named_arms(rows, plan) if plan.arms else ["all"] * len(rows)
    for column in dict.fromkeys((*plan.places, *groups)):
        labels = sites_of(rows.labels(column))
        counts = Counter(key[:2] for key in set(zip(rows.keys(plan.person), arms, labels, strict=True)) if all(key))
        is_usual = 2 * sum(count > 1 for count in counts.values()) >= max(len(counts), 1)
        if is_usual and column not in (plan.treatment, "side") and not draft.plan.states("by"):
            levels = sorted(set(labels) - {""})
            answers = [Answer("Analyse each separately", {"by": column}), Answer("Average them", {"by": ""})]
            are_sites = max(counts.values()) == len(levels) and all(
                len(text) > 2 and text[-1].isalpha() for text in levels
            )
            text = f"Subjects have more than one {rows.named(column)} in an arm ({listed(levels[:4])}). What is done?"
            lines = {"numbered_within": column, "area": [name for name in plan.area if name != column]}
            anew = Answer("They are centres, in each of which subjects are numbered anew", lines)
            draft.ask(
                text, [*[anew] * words.hints(rows, column, words.CENTRE), *answers[:: 1 if are_sites else -1], anew]
            )


def settle_repeats(draft: Draft) -> None:
    rows, plan, firsts = draft.rows, draft.plan, dict[tuple[str, ...], str]()
    for key, arm, name in zip(
        rows.keys((*plan.occasion, plan.repeat)), named_arms(rows, plan), rows.row_names(), strict=True
    ):
        # Before treatment, areas that only their arms tell apart have the same labels.
        if key in firsts and key[-1] and (arm or plan.treatment not in plan.area):
            text = (
                f"Both {firsts[key]} and {name} are the same repeat of one area at one visit. If one replaces the "
                "other, mark the old one No in a column called Use. Or are they to be averaged?"
            )
            return draft.ask(text, [Answer("Average them", {"repeat": ""})])
        firsts[key] = name
    return None
