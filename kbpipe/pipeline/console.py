"""A run as the terminal shows it: progress by stage, the cause of a failure, and closing lines.

Snakemake's log file still gets every message. Its records are told apart by their event, their
level, the exception being handled and the code that logged them, and never by their wording.
"""

import csv
import logging
import os
import signal
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import timedelta
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any, NamedTuple

from snakemake.logging import logger
from snakemake.settings.enums import Quietness
from snakemake_interface_logger_plugins.common import LogEvent

from kbpipe.config.studies import Outcome, tally
from kbpipe.pipeline.job import WARNS_AT_END
from kbpipe.pipeline.plan import Plan

#: Snakemake's modules and functions whose messages explain a wait. They have no event.
_WAITING = {"conda", "singularity", "wait_for_files"}
_MOST_LINES, _MOST_NAMES, _LINES_OF_CAUSE = 10, 3, 6


class Failure(NamedTuple):
    job: str
    cause: str


class Console(logging.Handler):
    """Stands between Snakemake's logger and its handler for the terminal."""

    def __init__(self, workflow: Any, plan: Plan) -> None:
        super().__init__()
        self._workflow, self._plan = workflow, plan
        self._terminal: logging.Handler = logging.NullHandler()
        self._brief = self._interrupted = self._has_closed = False
        self._jobs: dict[int, Any] = {}
        self._progress = Progress([])
        self._failures: dict[int, Failure] = {}
        self._causes_shown: set[str] = set()
        #: How the last failed command of each thread ended.
        self._exits: dict[int | None, str] = {}
        self._listeners: dict[Any, Callable[[Any], None]] = {
            LogEvent.JOB_INFO: lambda record: self._forget_failure(record.jobid),
            LogEvent.JOB_FINISHED: self._job_finished,
            LogEvent.JOB_ERROR: self._job_failed,
            LogEvent.GROUP_ERROR: self._group_failed,
        }

    def attach(self) -> None:
        """A logger plug-in that writes to the terminal has replaced that handler, and stays."""
        for handler in list(logger.handlers):
            if handler.name == "DefaultStreamHandler":
                self._terminal = handler
                logger.removeHandler(handler)
                logger.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        event = getattr(record, "event", None)
        if event == LogEvent.WORKFLOW_STARTED:  # so never for --lint, --dag and the like
            self._brief = not self._wants_everything()
        if not self._is_brief():
            self._terminal.handle(record)
        elif event in self._listeners:
            self._listeners[event](record)
        elif record.levelno < logging.WARNING:
            self._on_information(record)
        else:
            self._on_warning_or_error(record)

    def _on_information(self, record: logging.LogRecord) -> None:
        """Only what explains a wait is shown, and the end of a run with nothing to do."""
        scheduler = self._workflow.scheduler
        # Snakemake logs an interruption while it handles the exception.
        self._interrupted |= isinstance(sys.exception(), KeyboardInterrupt | SystemExit)
        is_stopping = self._interrupted or getattr(scheduler, "_user_kill", None)
        if scheduler is not None and not len(self._workflow.dag) and not self._has_closed:
            self._terminal.handle(record)
            self.succeeded()  # Snakemake calls no hook when it has nothing to do
        elif _WAITING & {record.module, record.funcName} or (is_stopping and _of_scheduler(record)):
            self._terminal.handle(record)

    def _on_warning_or_error(self, record: logging.LogRecord) -> None:
        """All is shown, but for what only repeats that a job failed."""
        command = _failed_command(sys.exception())
        if command and self._jobs:
            self._exits[record.thread] = _describe_exit(command.returncode)
            return
        is_last_word = self._has_closed and getattr(record, "exception", None) == "WorkflowError"
        is_summary = self._failures and record.levelno == logging.ERROR and _of_scheduler(record)
        if not (is_last_word or is_summary):
            self._terminal.handle(record)

    def _wants_everything(self) -> bool:
        workflow, output = self._workflow, self._workflow.output_settings
        asked = output.dryrun or output.verbose or output.debug_dag or output.printshellcmds
        unwatched = workflow.remote_execution_settings.immediate_submit
        return bool(asked or unwatched or workflow.execution_settings.no_hooks)

    def _is_brief(self) -> bool:
        return self._brief and not (self._workflow.dryrun or self._workflow.touch)

    def _say(self, lines: Sequence[str], level: int = logging.INFO, **more: Any) -> None:
        if lines and self._is_brief():
            record = {"msg": "\n".join(lines), "levelname": logging.getLevelName(level)}
            self._terminal.handle(logging.makeLogRecord(record | {"levelno": level} | more))

    def started(self) -> None:
        if self._is_brief():
            os.environ[WARNS_AT_END] = "1"
            # A rule that only names a target has no output.
            self._jobs = {job.jobid: job for job in self._workflow.dag.needrun_jobs() if job.output}
            self._progress = Progress(job.rule.name for job in self._jobs.values())
            sweeps = (
                f"The sweep {name} has {_counted(len(self._plan.sweeps[name]), 'point')}."
                for name in self._plan.users_sweeps
            )
            self._say([*sweeps, self._progress.opening()], quietness=Quietness.PROGRESS)

    def _known_job(self, job_id: int) -> Any:
        """A further round over a dataset's shards adds jobs in the middle of the run."""
        if job_id not in self._jobs:
            counted = {str(job.output[0]) for job in self._jobs.values()}
            for job in list(self._workflow.dag.needrun_jobs(exclude_finished=False)):
                if job.output:
                    self._jobs[job.jobid] = job
                    if str(job.output[0]) not in counted:
                        self._progress.add(job.rule.name)
        return self._jobs.get(job_id)

    def _job_finished(self, record: Any) -> None:
        self._forget_failure(record.job_id)
        job = self._known_job(record.job_id)
        if job is not None and (line := self._progress.after(job.rule.name)):
            self._say([line], quietness=Quietness.PROGRESS)

    def _forget_failure(self, job_id: int) -> None:
        self._failures.pop(job_id, None)

    def _job_failed(self, record: Any) -> None:
        if not record.indent:  # else its group has told of it
            ending = self._exits.pop(record.thread, None) or record.rule_msg
            self._fail(record.jobid, record.log, ending or "it left no message")

    def _group_failed(self, record: Any) -> None:
        """Snakemake fails all the jobs of a submission. Their logs tell which is to blame."""
        members = record.job_error_info
        blamed = [member for member in members if _error_lines(member["log"])]
        for member in blamed or members[:1]:
            logs = [*member["log"], *record.aux_logs]
            self._fail(member["jobid"], logs, "its submission ended early; see the cluster's log")

    def _fail(self, job_id: int, logs: Sequence[str], otherwise: str) -> None:
        if job_id in self._failures or self._interrupted:  # Ctrl-C is no job's fault
            return
        job = self._known_job(job_id)
        name = " ".join([job.rule.name, *job.wildcards]) if job else f"job {job_id}"
        lines = _error_lines(logs) or [" ".join(otherwise.split())]
        # kbpipe's own message starts with this word. A traceback ends with its cause.
        errors = [line for line in lines if line.startswith("error: ")]
        cause = errors[-1].removeprefix("error: ") if errors else lines[-1]
        self._failures[job_id] = Failure(name, cause)
        if cause not in self._causes_shown:
            self._causes_shown.add(cause)
            shown = [f"  {line}" for line in lines[-_LINES_OF_CAUSE:]]
            self._say([f"Error in {name} (log: {', '.join(logs)}):", *shown], logging.ERROR)

    def _current_jobs(self) -> list[Any]:
        waiting = set(self._workflow.dag.needrun_jobs())
        return [job for job in self._workflow.dag.jobs if job not in waiting]

    def _warn(self) -> None:
        logs = (str(log) for job in self._current_jobs() for log in job.log)
        self._say(warning_lines(self._plan, logs), logging.WARNING)

    def succeeded(self) -> None:
        if self._is_brief():
            self._warn()
            current = {str(file) for job in self._current_jobs() for file in job.output}
            self._say(result_lines(self._plan, current))
            self._has_closed = True

    def failed(self, full_logs: Sequence[str]) -> None:
        self._warn()
        self._say([f"Snakemake's full output: {path}" for path in full_logs])
        failures, left = self._failures.values(), self._progress.remaining()
        undone = f"{_counted(left, 'job')} not done; the next run does only those"
        if failures:
            lines = [f"Failed, with {undone}. The cause{'s' * (len(failures) > 1)}:"]
            lines += _by_message(failures, f"{self._plan.prefix}logs")
        else:
            lines = [f"Stopped, with {undone}."]
        self._say(lines, logging.ERROR)
        self._has_closed = True


def _of_scheduler(record: logging.LogRecord) -> bool:
    return record.funcName == "schedule" and not hasattr(record, "event")


def _failed_command(error: BaseException | None) -> CalledProcessError | None:
    """Snakemake wraps it in exceptions of its own."""
    while error is not None and not isinstance(error, CalledProcessError):
        error = error.__cause__ or error.__context__
    return error


def _describe_exit(status: int) -> str:
    if status in (-signal.SIGKILL, 128 + signal.SIGKILL):  # the second is how bash passes it on
        return "it was killed, which often means that memory ran out"
    if status < 0:
        return f"its command died of signal {-status}"
    return f"its command ended with exit status {status}"


def _error_lines(logs: Sequence[str]) -> list[str]:
    """The job's own log, which comes first, unless it ends as that of a job that went well."""
    lines = _log_lines(logs[0]) if logs else []
    return [] if not lines or lines[-1].startswith("wrote ") else lines


class Progress:
    """How far a run is, in a number of lines that doesn't grow with its jobs.

    `stages` has the rule of each job that will run.
    """

    def __init__(self, stages: Iterable[str]) -> None:
        self._planned = Counter(stages)
        self._done: Counter[str] = Counter()
        self._started = time.monotonic()

    def opening(self) -> str:
        jobs, stages = self._planned.total(), len(self._planned)
        return f"Running {_counted(jobs, 'job')} in {_counted(stages, 'stage')}."

    def add(self, stage: str) -> None:
        self._planned[stage] += 1

    def remaining(self) -> int:
        return self._planned.total() - self._done.total()

    def after(self, stage: str) -> str | None:
        """Count a finished job. There is a line when a stage ends, and at each tenth of the run."""
        self._done[stage] += 1
        done, total = self._done.total(), self._planned.total()
        if self._done[stage] == self._planned[stage]:
            news = f"{stage} done ({_counted(self._done[stage], 'job')})"
        elif 10 * done // total > 10 * (done - 1) // total:
            begun = [name for name in self._done if self._done[name] < self._planned[name]]
            news = ", ".join(f"{name} {self._done[name]}/{self._planned[name]}" for name in begun)
        else:
            return None
        elapsed = timedelta(seconds=round(time.monotonic() - self._started))
        return f"{elapsed} {100 * done // total:3}%  {news}"


def warning_lines(plan: Plan, logs: Iterable[str]) -> list[str]:
    """A job's log outlasts its run, so the warnings of a cached job are there too."""
    logged = (line for log in logs for line in _log_lines(log) if line.startswith("warning: "))
    named = {line.removeprefix("warning: ").partition(": ")[::2] for line in logged}
    studies = plan.all_studies.values()
    shipped = {entry.name for study in studies for entry in study.experiments}
    shipped |= {entry.name for study in studies for entry in study.datasets}
    built_in = {(name, message) for name, message in named if name in shipped}
    sections = {
        "Warnings on the built-in studies' examples, not on your entries:": built_in,
        "Warnings:": named - built_in,
    }
    lines = []
    for title, warnings in sections.items():
        if warnings:
            lines += [title, *_by_message(warnings, f"{plan.prefix}logs")]
    return lines


def result_lines(plan: Plan, current: Collection[str]) -> list[str]:
    """`current` has the files that this run made or found up to date. Any other may be stale."""
    claims, report = f"{plan.prefix}tables/claims.csv", f"{plan.prefix}report.html"
    lines = []
    if claims in current and (outcomes := _outcomes(plan, claims)):
        lines.append(f"{_counted(len(outcomes), 'claim')} checked: {tally(outcomes)}.")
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


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _log_lines(path: str) -> list[str]:
    try:
        return Path(path).read_text("utf-8", errors="replace").strip().splitlines()
    except OSError:
        return []


def _few(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + f" and {rest} more" * (rest > 0)


def _by_message(named: Iterable[tuple[str, str]], logs: str) -> list[str]:
    """One line for each message, after the names that it was given for."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, message in sorted(set(named)):
        names[message].append(name)
    lines = [f"  {_few(sharing)}: {message}" for message, sharing in names.items()]
    rest = len(lines) - _MOST_LINES
    return lines[:_MOST_LINES] + [f"  and {rest} more, in {logs}"] * (rest > 0)
