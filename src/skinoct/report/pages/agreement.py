"""The report of the agreement between raters."""

from collections.abc import Iterator

from skinoct.report.figures.agreement import bland_altman_figure
from skinoct.report.figures.style import styled
from skinoct.report.pages.builder import MOST_PLOTS, Section, page
from skinoct.report.pages.figure_set import FigureSet
from skinoct.report.pages.trial import METHODS, REPORT
from skinoct.report.pages.trial_tables import headed, interval_column
from skinoct.stats.agreement import Agreement
from skinoct.stats.wording import in_a_sentence, name_and_unit, rounded, with_interval
from skinoct.tables.writing import Content

METHODS_TEXT = (
    "Agreement was given as the intraclass correlation for the absolute agreement of single readings, ICC(2,1) (Shrout "
    "and Fleiss 1979), and as the bias and 95% limits of agreement (Bland and Altman 1999), each with its 95% "
    "confidence interval. Each pair was compared on the scans that both had read. Where a subject had several "
    "scans, the intervals were widened by the design effect (Kish 1965)."
)
KAPPA_METHODS = (
    "Agreement was given as Cohen's (1960) kappa with its 95% confidence interval, and as kappa with linear weights "
    "over the choices in their order (Cohen 1968). Each pair was compared on the scans that both had read. Where a "
    "subject had several scans, the intervals were widened by the design effect (Kish 1965)."
)
FIGURES = {"icc": "ICC(2,1)", "bias": "Bias", "lower_limit": "Lower limit", "upper_limit": "Upper limit"}


def agreement_sentences(agreement: Agreement) -> Iterator[str]:
    name, unit = name_and_unit(agreement.label)
    unit = f" {unit}" if unit else ""
    for row in agreement.table.to_dict("records"):
        if "kappa" in row:
            same = f"gave the same answer in {row['same']:.0%} of {row['scans']} scans"
            kappa = with_interval(row["kappa"], row["kappa_low"], row["kappa_high"]) or "not defined"
            yield f"For {name}, {row['first']} and {row['second']} {same}. Kappa was {kappa}."
            continue
        interval = f" (95% interval {row['icc_low']:.3f} to {row['icc_high']:.3f})" if row["icc_low"] <= 1 else ""
        icc = f"ICC(2,1) of {in_a_sentence(name)} was {row['icc']:.3f}{interval} in {row['scans']} scans"
        if row["second"]:
            bias, lower, upper = rounded(row["bias"], row["lower_limit"], row["upper_limit"])
            limits = f"the bias was {bias}{unit}, with limits of agreement from {lower} to {upper}"
            yield f"For {row['first']} minus {row['second']}, {limits}. The {icc}."
        else:
            yield f"Over {row['first']}, the {icc}."


@styled
def agreement_files(agreement: Agreement) -> dict[str, Content]:
    """Give the content of each file of the report, by its relative name."""
    table, figures = agreement.table, FigureSet()
    names = headed(table[["first", "second", "scans"]])
    if "kappa" in table:
        methods, text = KAPPA_METHODS, "Kappa is 1 for full agreement, and 0 for no more than chance would give."
        shown = {
            "Same answer": table["same"].map("{:.0%}".format).tolist(),
            "Kappa": interval_column(table, "kappa", "kappa_"),
        }
        sections = [
            Section(agreement.label, text, table=names.assign(**shown, **{"Weighted kappa": table["weighted_kappa"]}))
        ]
    else:
        plots = [
            figures.add(f"{row['first']}-{row['second']}", bland_altman_figure(agreement, row))
            for row in table[table["second"] != ""].head(MOST_PLOTS).to_dict("records")
        ]
        methods = METHODS_TEXT
        text = "Differences are the first minus the second. The limits hold about 95% of them. Brackets hold intervals."
        shown = {heading: interval_column(table, name, f"{name}_") for name, heading in FIGURES.items()}
        sections = [
            Section(agreement.label, text, table=names.assign(**shown)),
            Section("Bland-Altman plots", "A point is a scan. The shaded bands are the lines' 95% intervals.", plots),
        ]
    lead = list(agreement_sentences(agreement))[:1]
    return {
        "agreement.csv": table.assign(measure=agreement.measure),
        "readings.csv": agreement.readings.reset_index(allow_duplicates=True),
        **figures.files,
        REPORT: page("Agreement", [], [*sections, Section("Methods", notes=[methods])], lead, agreement.cautions),
        METHODS: methods + "\n",
    }
