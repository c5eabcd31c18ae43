"""Questions about columns: which names the person, the visit and the arm, and what else tells rows apart."""

from collections import Counter

from skinoct import columns
from skinoct.errors import InputError
from skinoct.stats import suggesting as words
from skinoct.stats.design import named_arms, sites_of
from skinoct.stats.drafting.draft import Draft, listed
from skinoct.stats.log import Log
from skinoct.stats.questions import Answer
from skinoct.stats.suggesting import hints

PLACES = ("site", "side")
# What holds for more than this share of subjects or areas is the design, and not a slip.
SLIPS = 0.25
# Ages in one trial can differ by a birthday or two.
MOST_YEARS = 2
# A column of numbers with more levels than this is an age or a score, and names no arms.
MOST_NUMBERED_ARMS = 4


def settle_subject(draft: Draft) -> None:
    if draft.plan.states("subject") or "subject" in draft.log.names:
        return draft.default(subject="subject")
    if not (found := subject_columns(draft.log, draft.free_columns)):
        raise InputError("the scans have no subject column; add one to the visit log")
    return draft.ask_for("subject", "Which column names the person?", found)


def subject_columns(log: Log, free: list[str]) -> list[str]:
    """List the columns that could name the person, with the likeliest first."""
    found = [name for name in free if name not in columns.DESIGN_NAMES and log.levels(name)]
    found = [name for name in found if not (log.is_numeric(name) and any("." in text for text in log.levels(name)))]
    return sorted(found, key=lambda name: (not words.SUBJECT.search(name), -len(log.levels(name))))


def settle_numbering(draft: Draft) -> None:
    """Ask whether subjects are numbered anew, where many would otherwise have two sexes or two ages."""
    rows, subject = draft.rows, draft.plan.subject
    personal = [name for name in rows.typed_columns if words.PERSONAL.search(name)]

    def holds_several_people(person: tuple[str, ...]) -> bool:
        sets = [[_differ(labels) for labels in rows.sets(name, person).values()] for name in personal]
        return any(sum(own) > SLIPS * len(own) for own in sets)

    if not draft.plan.states("numbered_within") and holds_several_people((subject,)):
        found = [name for name in (*draft.categories, draft.plan.treatment) if name and name not in personal]
        found = [name for name in found if not holds_several_people((name, subject))]
        found.sort(key=lambda name: (not hints(rows, name, words.CENTRE), not hints(rows, name, words.CONTROL)))
        text = "Many subjects have two sexes or two ages. In each level of which column are they numbered anew?"
        if found:
            draft.ask_for("numbered_within", text, [*found, ""], "None: one number is one person")


def _differ(labels: set[str]) -> bool:
    if all(map(str.isdecimal, labels)) and min(ages := list(map(int, labels))) > MOST_YEARS:
        return max(ages) - min(ages) > MOST_YEARS
    return len(labels) > 1


def _splitting(draft: Draft, within: tuple[str, ...]) -> list[str]:
    """List the free columns that tell apart rows which these columns do not. A measured number tells none apart."""
    rows, found, categories = draft.rows, [], draft.categories
    for name in draft.free_columns if len(set(rows.keys(within))) < len(rows) else ():
        is_time = words.TIME.search(name) and rows.is_numeric(name)
        if (name in categories or is_time or words.days_of(rows.levels(name)[:9])) and rows.varies(name, within):
            most = max(map(len, rows.sets(name, within).values()))
            found += [name] if is_time or not rows.is_numeric(name) or len(rows.levels(name)) < 1.5 * most else []
    return [name for name in found if name in categories or len(_days(rows, name)) != 1]


def _days(rows: Log, column: str) -> set[float]:
    return set(words.days_of(rows.levels(column)).values())


def settle_visit(draft: Draft) -> None:
    rows, plan = draft.rows, draft.plan
    if rows.levels("visit") and "visit" in draft.free_columns:
        draft.default(visit="visit")
    if draft.plan.states("visit"):
        return
    found = _splitting(draft, (*plan.person, *PLACES, *plan.area, plan.treatment or "treatment", "repeat"))
    other_words = (words.REPEAT, words.PLACE, words.ALLOTTED, words.CENTRE)
    timed = [name for name in found if words.seems_of_time(rows, name)]
    timed += [name for name in found if rows.is_numeric(name) and not any(own.search(name) for own in other_words)]
    timed.sort(key=lambda name: (bool(words.PERIOD.search(name)), len(rows.levels(name)), "date" in name))
    if timed:
        draft.ask_for("visit", "Which column names the visit?", [*timed, *found, ""], "None: there is one visit")


def settle_treatment(draft: Draft) -> None:
    rows, plan = draft.rows, draft.plan
    area = (*plan.person, *PLACES)
    has_blank_arm = 0 < len(rows.sets("treatment", area)) < (1 - SLIPS) * len(set(rows.keys(area)))
    if plan.states("treatment") or rows.varies("treatment", [plan.visit]) or has_blank_arm:
        return draft.default(treatment="treatment")
    if plan.group:
        return draft.state(treatment=plan.group)
    found = [name for name in dict.fromkeys((*draft.categories, *plan.person[:-1])) if _could_be_arms(draft, name)]
    likely = [name for name in found if any(hints(rows, name, own) for own in (words.ALLOTTED, words.NATURAL))]
    if "group" in found and not any(words.ALLOTTED.search(name) for name in found):
        return draft.state(treatment="group")
    if not found:
        return draft.default(**{"treatment": "treatment"} if len(rows.levels("treatment")) == 1 else {})
    likely.sort(key=lambda name: not any(map(words.CONTROL.search, rows.levels(name))))
    plausible = [name for name in found if not (words.PERSONAL.search(name) or hints(rows, name, words.CENTRE))]
    text = "Which column names the arms to compare?"
    return draft.ask_for("treatment", text, [*likely, *plausible, "", *found], "None")


def _could_be_arms(draft: Draft, column: str) -> bool:
    rows, plan = draft.rows, draft.plan
    if column in ("side", "repeat", *plan.covariates, *plan.strata) or not rows.varies(column, [plan.visit]):
        return False
    if column == "site":
        sites = Counter(
            person for person, _ in set(zip(rows.keys(plan.person), sites_of(rows.labels(column)), strict=True))
        )
        return max(sites.values()) > 1
    if words.ALLOTTED.search(column) or column == "group":
        return True
    if rows.is_numeric(column):
        is_steady = rows.varies(column, (*plan.person, *PLACES)) <= SLIPS
        return is_steady and len(rows.levels(column)) <= MOST_NUMBERED_ARMS and not words.PERSONAL.search(column)
    # The arms may differ within subjects who have no column for their areas, but then they do so at every visit.
    return (
        rows.varies(column, (*plan.person, plan.visit)) > 0.5 or rows.varies(column, (*plan.person, *PLACES)) <= SLIPS
    )


def settle_areas(draft: Draft) -> None:
    """Take `site` and `side` to tell areas apart, and ask who is who where a subject is still in two arms at once."""
    rows, plan = draft.rows, draft.plan
    places = [name for name in (*(() if plan.states("area") else PLACES), plan.by) if rows.varies(name, plan.person)]
    draft.state(area=list(dict.fromkeys([*plan.area, *places])))
    plan, arms_at = draft.plan, rows.sets(plan.treatment, [plan.visit])
    mixed = rows.only(len(arms_at.get(visit, ())) > 1 for visit in rows.keys([plan.visit]))
    occasion = (*plan.person, *plan.area, plan.period, plan.visit)
    if mixed.varies(plan.treatment, occasion) > SLIPS:
        apart = [name for name in draft.categories if not mixed.varies(plan.treatment, (*occasion, name))]
        apart = [name for name in apart if name != "repeat" and not rows.varies(name, (*occasion, plan.treatment))]
        answers = [answer for name in apart for answer in _roles(draft, name)[:1] if "repeat" not in answer.lines]
        same = Answer("One person has both arms", {"area": [*plan.area, plan.treatment]})
        anew = Answer("Subjects are numbered anew in each arm", {"numbered_within": plan.treatment})
        sizes = list(map(len, rows.sets(plan.subject, [plan.treatment]).values()))
        are_people = plan.treatment == "group" or "diagnos" in plan.treatment or min(sizes) < (1 - SLIPS) * max(sizes)
        answers += [anew, same] if are_people else [same, anew]
        answers += [answer for name in apart for answer in _roles(draft, name) if "repeat" not in answer.lines]
        draft.ask("Subjects are in two arms at one visit, and no side or site tells them apart. Why?", answers)


def _roles(draft: Draft, column: str) -> list[Answer]:
    """List the parts that a column could play in telling rows apart, with the likeliest first."""
    rows, plan, name = draft.rows, draft.plan, draft.rows.named(column)
    repeats = Answer("They are repeats, to be averaged", {"repeat": ""})
    roles = {
        words.PERIOD: Answer(f"{name} is a crossover's period", {"period": column, "crossover": True}),
        words.CENTRE: Answer(f"Subjects are numbered anew in each {name}", {"numbered_within": column}),
        words.REPEAT: repeats,
        words.PLACE: Answer(f"{name} tells a subject's areas apart", {"area": [*plan.area, column]}),
    }
    visit = [] if plan.visit else [Answer(f"{name} names the visit", {"visit": column})]
    likely = [answer for own, answer in roles.items() if own.search(column)]
    if rows.varies(column, (*plan.person, *plan.area, plan.period, plan.visit)) <= SLIPS or words.TIME.search(column):
        rarest = Counter(filter(None, rows.labels(column))).most_common()[-1][0]
        leave = Answer(f"Leave out the scans with {rarest}", {"leave_out": [{"column": column, "values": [rarest]}]})
        likely += [leave, repeats] if words.is_one_of(rarest, words.NO + words.OTHER_NO) else [repeats, leave]
    return [
        *likely,
        *(() if plan.treatment and rows.varies(plan.treatment, [column]) < 1 else visit),
        roles[words.PLACE],
        *visit,
        *roles.values(),
    ]


def settle_other_columns(draft: Draft) -> None:
    """Scans of one area at one visit are averaged, so ask about each column that tells them apart."""
    if draft.rows.levels("repeat"):
        draft.default(repeat="repeat")
    asked = set[str]()
    while (plan := draft.plan).repeat or not plan.states("repeat"):
        occasion = (*plan.person, *plan.area, plan.period, plan.visit, plan.repeat)
        named = draft.rows.only(map(bool, draft.rows.labels(plan.treatment))) if plan.treatment in plan.area else None
        found = [name for name in _splitting(draft, occasion) if name not in asked and name != plan.treatment]
        if not (found := [name for name in found if not named or named.varies(name, occasion) > SLIPS]):
            break
        asked.add(column := max(found, key=lambda name: draft.rows.varies(name, occasion)))
        labels = listed(draft.rows.levels(column)[:4])
        text = f"Rows of one subject, area and visit differ in {draft.rows.named(column)} ({labels}). Why?"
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
    if rows.levels("group") and not rows.varies("group", plan.person):
        draft.default(group="group")
    arms = named_arms(rows, plan) if plan.arms else ["all"] * len(rows)
    for column in dict.fromkeys(() if plan.states("by") else (*plan.places, "group")):
        labels = sites_of(rows.labels(column))
        found = {key for key in zip(rows.keys(plan.person), arms, labels, strict=True) if all(key)}
        counts = Counter(key[:2] for key in found)
        if column not in (plan.treatment, "side") and 2 * sum(n > 1 for n in counts.values()) >= max(len(counts), 1):
            levels = sorted(set(labels) - {""})
            answers = [Answer("Analyse each separately", {"by": column}), Answer("Average them", {"by": ""})]
            is_crossed = max(counts.values()) == len(levels) and not any(text[-1].isdigit() for text in levels)
            text = f"A subject has several {rows.named(column)} labels in one arm ({listed(levels[:4])}). What is done?"
            draft.ask(text, answers if is_crossed and column in ("site", "group") else answers[::-1])
            break


def settle_repeats(draft: Draft) -> None:
    rows, plan = draft.rows, draft.plan
    keys = rows.keys((*plan.person, *plan.area, plan.period, plan.visit, plan.repeat))
    counts, arms, names = Counter(keys), named_arms(rows, plan), rows.row_names()
    # Before treatment, areas that only their arms tell apart have the same labels.
    doubled = [
        key
        for key, arm in zip(keys, arms, strict=True)
        if counts[key] > 1 and key[-1] and (arm or plan.treatment not in plan.area)
    ]
    if doubled:
        first, second, *_ = (name for name, key in zip(names, keys, strict=True) if key == doubled[0])
        text = (
            f"Both {first} and {second} are the same repeat of one area at one visit. If one replaces the other, mark "
            "it No in a column called Use. Or are they to be averaged?"
        )
        draft.ask(text, [Answer("Average them", {"repeat": ""})])
