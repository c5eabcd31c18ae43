"""The verdict on a trained model, in sentences and on a page with pictures."""

from typing import TYPE_CHECKING

from skinoct.report.figures.evaluation import lines_on_scan
from skinoct.report.figures.style import styled
from skinoct.report.pages.builder import Section, page

if TYPE_CHECKING:
    from skinoct.training.train import Check, TrainedModel

MOST_PICTURES = 6
# A model is good enough if it measures this share of the labelled skin, and errs by this share of its thickness.
GOOD_COVERAGE, GOOD_ERROR = 0.8, 0.1


def verdict(trained: TrainedModel) -> list[str]:
    """Say whether to use the model, what that rests on, and what to label next."""
    advice = (
        [f"Label these next, since it is least sure of them: {', '.join(trained.to_label)}."]
        if trained.to_label
        else []
    )
    if (check := trained.check) is None:
        return ["With one scan nothing can be held out, so the new model is unchecked. Label more scans.", *advice]
    is_good = check.after["coverage"] >= GOOD_COVERAGE and check.after.get("thickness_error", 0) <= GOOD_ERROR
    if not check.better:
        lead = f"The new model is no better than {trained.base}. Keep using {trained.base}."
    elif is_good:
        lead = f"The new model is better than {trained.base}. Use it for scans like these."
    else:
        lead = f"The new model is better than {trained.base}, but not yet good enough. Label more scans."
    return [lead, _grounds(check, trained.base), *advice]


def _grounds(check: Check, base: str) -> str:
    def result(figures: dict[str, float]) -> str:
        error = (
            f", with a thickness that was off by {figures['thickness_error']:.0%}"
            if "thickness_error" in figures
            else ""
        )
        return f"measured {figures['coverage']:.0%} of the labelled skin{error}"

    scans = f"the {check.scans} scans" if check.scans > 1 else "the one scan"
    caveat = "" if check.by_subject else " The scans name one subject or none, so these figures may be optimistic."
    before = f"Before, {base} {result(check.before)}."
    return f"On {scans} that it had not learned from, it {result(check.after)}. {before}{caveat}"


@styled
def training_page(trained: TrainedModel) -> str:
    """Show the held-out scans before and after. The page holds pictures and names of scans."""
    lead, *notes = verdict(trained)
    sections = [
        Section(after.scan.name, plots=[lines_on_scan({f"Before ({trained.base})": before, "After": after})])
        for before, after in trained.held_out[:MOST_PICTURES]
    ]
    notes += [
        "The model had not seen the scans below when these lines were drawn. It has since learned from them too."
    ] * bool(sections)
    return page("The new model", notes, sections, [lead])
