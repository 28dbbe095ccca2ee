"""The last lines of a run: its warnings, its verdicts and where the results are."""

import csv
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from kbpipe.base.outcomes import Outcome, tally
from kbpipe.pipeline.plan import Plan

_MOST_LINES, _MOST_NAMES = 10, 3


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def log_lines(path: str) -> list[str]:
    try:
        return Path(path).read_text("utf-8", errors="replace").strip().splitlines()
    except OSError:
        return []


def few(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + f" and {rest} more" * (rest > 0)


def by_message(named: Iterable[tuple[str, str]], logs: str) -> list[str]:
    """One line for each message, after the names that it was given for."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, message in sorted(set(named)):
        names[message].append(name)
    lines = [f"  {few(own)}: {message}" for message, own in names.items()]
    rest = len(lines) - _MOST_LINES
    return lines[:_MOST_LINES] + [f"  and {rest} more, in {logs}"] * (rest > 0)


def warning_lines(plan: Plan, logs: Iterable[str]) -> list[str]:
    """A job's log outlasts its run, so the warnings of a cached job are there too."""
    found = (line for log in logs for line in log_lines(log) if line.startswith("warning: "))
    named = {line.removeprefix("warning: ").partition(": ")[::2] for line in found}
    studies = plan.all_studies.values()
    shipped = {entry.name for study in studies for entry in study.experiments}
    shipped |= {entry.name for study in studies for entry in study.datasets}
    built_in = {(name, message) for name, message in named if name in shipped}
    sections = {
        "Warnings on the built-in studies' examples, not on your entries:": built_in,
        "Warnings:": named - built_in,
    }
    lines = []
    for title, own in sections.items():
        if own:
            lines += [title, *by_message(own, f"{plan.prefix}logs")]
    return lines


def result_lines(plan: Plan, current: Collection[str]) -> list[str]:
    """`current` has the files that this run made or found up to date. Any other may be stale."""
    claims, report = f"{plan.prefix}tables/claims.csv", f"{plan.prefix}report.html"
    lines = []
    if claims in current and (outcomes := _outcomes(plan, claims)):
        lines.append(f"{counted(len(outcomes), 'claim')} checked: {tally(outcomes)}.")
    if report in current:
        return [*lines, f"Report: {Path(report).absolute()}"]
    return [*lines, f"Results are in {Path(plan.results).absolute()}. No report was asked for."]


def _outcomes(plan: Plan, path: str) -> list[Outcome]:
    try:
        with open(path, encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
    except FileNotFoundError:
        return []
    return [plan.all_studies[row["study"]].outcome(row["id"], row["verdict"]) for row in rows]
