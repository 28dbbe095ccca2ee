"""A run as the terminal shows it. Snakemake's log file still gets every message."""

import logging
import os
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake.logging import logger
from snakemake.settings.enums import Quietness
from snakemake_interface_logger_plugins.common import LogEvent

from kbpipe.pipeline import closing
from kbpipe.pipeline.plan import Plan
from kbpipe.pipeline.progress import Progress

#: Of Snakemake's messages below a warning, those that explain a wait.
_WORTH_SHOWING = re.compile(
    "Creating conda|Downloading and installing|Pulling|Waiting at most|Terminating|Will exit"
)
#: Its warnings and errors that only repeat that a job failed.
_REPEATS = re.compile(
    "Exiting because a job|Removing output files of failed|At least one job did not complete"
)
_EXIT = re.compile(r"' (returned non-zero exit status \d+|died with .*)\.\s*$", re.MULTILINE)
_LINES_OF_CAUSE = 6


class Failure(NamedTuple):
    job: str
    cause: str


class Narrator(logging.Handler):
    """Stands between Snakemake's logger and its handler for the terminal."""

    def __init__(self, workflow: Any, plan: Plan) -> None:
        super().__init__()
        self._workflow, self._plan = workflow, plan
        self._screen: logging.Handler = logging.NullHandler()
        self._brief = self._interrupted = False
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
                self._screen = handler
                logger.removeHandler(handler)
                logger.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        event, text = getattr(record, "event", None), str(record.msg)
        if event == LogEvent.WORKFLOW_STARTED:  # so never for --lint, --dag and the like
            self._brief = not self._wants_everything()
        if not self._is_brief():
            self._screen.handle(record)
        elif event in self._listeners:
            self._listeners[event](record)
        elif text == NOTHING_TO_BE_DONE_MSG:  # Snakemake calls no hook then
            self._screen.handle(record)
            self.succeeded()
        elif record.levelno < logging.WARNING:
            self._interrupted |= text.startswith("Terminating")
            if _WORTH_SHOWING.match(text):
                self._screen.handle(record)
        elif "CalledProcessError" in text and self._jobs and (ending := _EXIT.search(text)):
            killed = "it was killed, which often means that memory ran out"
            is_kill = ending[1].endswith(" 137") or "SIGKILL" in ending[1]
            self._exits[record.thread] = killed if is_kill else f"its command {ending[1]}"
        elif not _REPEATS.search(text):
            self._screen.handle(record)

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
            self._screen.handle(logging.makeLogRecord(record | {"levelno": level} | more))

    def started(self) -> None:
        if self._is_brief():
            os.environ["KBPIPE_WARNS_AT_END"] = "1"
            # A rule that only names a target has no output.
            self._jobs = {job.jobid: job for job in self._workflow.dag.needrun_jobs() if job.output}
            self._progress = Progress(job.rule.name for job in self._jobs.values())
            sweeps = (
                f"The sweep {name} has {closing.counted(len(self._plan.sweeps[name]), 'point')}."
                for name in self._plan.own_sweeps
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
        blamed = [member for member in members if _complaint(member["log"])]
        for member in blamed or members[:1]:
            logs = [*member["log"], *record.aux_logs]
            self._fail(member["jobid"], logs, "its submission ended early; see the cluster's log")

    def _fail(self, job_id: int, logs: Sequence[str], otherwise: str) -> None:
        if job_id in self._failures or self._interrupted:  # Ctrl-C is no job's fault
            return
        job = self._known_job(job_id)
        name = " ".join([job.rule.name, *job.wildcards]) if job else f"job {job_id}"
        lines = _complaint(logs) or [" ".join(otherwise.split())]
        # kbpipe's own message starts with this word. A traceback ends with its cause.
        own = [line for line in lines if line.startswith("error: ")]
        cause = own[-1].removeprefix("error: ") if own else lines[-1]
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
        self._say(closing.warning_lines(self._plan, logs), logging.WARNING)

    def succeeded(self) -> None:
        if self._is_brief():
            self._warn()
            current = {str(file) for job in self._current_jobs() for file in job.output}
            self._say(closing.result_lines(self._plan, current))

    def failed(self, full_logs: Sequence[str]) -> None:
        self._warn()
        self._say([f"Snakemake's full output: {path}" for path in full_logs])
        failures, left = self._failures.values(), self._progress.remaining()
        undone = f"{closing.counted(left, 'job')} not done; the next run does only those"
        if failures:
            lines = [f"Failed, with {undone}. The cause{'s' * (len(failures) > 1)}:"]
            lines += closing.by_message(failures, f"{self._plan.prefix}logs")
        else:
            lines = [f"Stopped, with {undone}."]
        self._say(lines, logging.ERROR)


def _complaint(logs: Sequence[str]) -> list[str]:
    """The job's own log, which comes first, unless it ends as that of a job that went well."""
    lines = closing.log_lines(logs[0]) if logs else []
    return [] if not lines or lines[-1].startswith("wrote ") else lines
