"""A trial's tables as a paper prints them."""

from typing import Any

import pandas as pd

from skinoct.stats.wording import p_text, with_interval


def headed(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=lambda name: name.replace("_", " ").capitalize())


def _in(heading: str, unit: str) -> str:
    return f"{heading}, {unit}" if unit else heading


def interval_column(rows: pd.DataFrame, value: str, prefix: str = "") -> list[str]:
    return list(map(with_interval, rows[value], rows[f"{prefix}low"], rows[f"{prefix}high"], strict=True))


def _adjusted(rows: pd.DataFrame) -> pd.Series[str]:
    return rows["p_adjusted"].map(p_text).mask(rows["primary"], "primary")


def estimates(rows: pd.DataFrame, contrast: str, unit: str) -> pd.DataFrame:
    shown: dict[str, Any] = {
        _in(f"{contrast} (95% interval)", unit): interval_column(rows, "estimate"),
        "Percent (95% interval)": interval_column(rows, "percent", "percent_"),
        "p": rows["p"].map(p_text),
        "Adjusted p": _adjusted(rows),
        "Degrees of freedom": rows["df"].map("{:.1f}".format, na_action="ignore"),
    }
    return headed(rows[["site", "visit", "treatment", "control", "subjects"]]).assign(**shown)


def plain_tests(rows: pd.DataFrame, contrast: str, unit: str) -> pd.DataFrame:
    shown: dict[str, Any] = {
        _in(f"{contrast} (95% interval)", unit): interval_column(rows, "difference"),
        "Test": rows["test"],
        "p": rows["p"].map(p_text),
        "Rank test": rows["rank_test"],
        "Its p": rows["p_rank"].map(p_text),
    }
    rows = rows.assign(within=rows["within"].replace("all", ""))
    return headed(rows[["site", "visit", "within", "level", "reference", "subjects"]]).assign(**shown)


def means(rows: pd.DataFrame, mean: str, unit: str) -> pd.DataFrame:
    shown: dict[str, Any] = {_in(f"{mean} (95% interval)", unit): interval_column(rows, "mean")}
    shown["SD" if mean == "Mean" else "Geometric SD"] = rows["sd"]
    if "percent" in rows:
        shown["Percent (95% interval)"] = interval_column(rows, "percent", "percent_")
    if "primary" in rows:
        shown |= {"p": rows["p"].map(p_text), "Adjusted p": _adjusted(rows)}
    return headed(rows[["site", "group", "treatment", "visit", "subjects"]]).assign(**shown)


def correlations(rows: pd.DataFrame) -> pd.DataFrame:
    shown = {"r (95% interval)": interval_column(rows, "r"), "p": rows["p"].map(p_text).tolist()}
    return headed(rows[["site", "against", "kind", "subjects"]]).assign(**shown)


def repeatability(rows: pd.DataFrame, unit: str) -> pd.DataFrame:
    headings = {
        "site": "Site",
        "sets": "Sets of repeats",
        "icc": "ICC",
        "within_sd": _in("SD between repeats", unit),
        "smallest_detectable_change": _in("Smallest detectable change", unit),
    }
    return rows.dropna(subset="within_sd").rename(columns=headings)


def not_counted(rows: pd.DataFrame) -> pd.DataFrame:
    return headed(rows.loc[rows["visits"] == 0, ["subject", "treatment", "why_not"]])
