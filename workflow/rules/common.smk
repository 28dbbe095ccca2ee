# What all the rules share. The plan knows each job's settings and cost.

import atexit
import functools
import itertools
import json
import re
import shlex

from snakemake.settings.types import DeploymentMethod

from kbpipe.base.errors import InputError
from kbpipe.config.repeats import refuse_repeated_keys
from kbpipe.pipeline import costs
from kbpipe.pipeline.audit import Audit
from kbpipe.pipeline.cluster import RUN_VARIABLE, RunRecord, poll_within_slurms_memory
from kbpipe.pipeline.environment import pinned_versions, python_command
from kbpipe.pipeline.fanout import FanOut
from kbpipe.pipeline.lock import hold_lock
from kbpipe.pipeline.memo import STATE, Memo
from kbpipe.pipeline.orders import Orders
from kbpipe.pipeline.plan import Plan
from kbpipe.pipeline.preflight import preflight
from kbpipe.pipeline.task import TABLE_FORMATS, Task

ENVIRONMENT = os.path.join(HOME, "workflow", "envs", "jobs.yaml")
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method

memo, audit = Memo(STATE / "memo.json"), None
try:
    record = RunRecord(config, workflow.is_main_process)
    plan = Plan(record.config, HOME, memo)
    if workflow.is_main_process:  # and not one that runs a job on a cluster node
        for path in workflow.configfiles:
            refuse_repeated_keys(path)
        preflight(plan, python_command(HOME))
        pinned = pinned_versions(ENVIRONMENT) if IN_CONDA else None
        audit = Audit(plan, memo, pinned, lambda: workflow.dryrun)
        atexit.register(memo.save)
except InputError as error:
    sys.exit(f"Error in the config: {error}")
fan, orders = FanOut(plan), Orders(plan, audit, record)


envvars:
    RUN_VARIABLE,


RESULTS = plan.prefix
CACHE = f"{RESULTS}cache"
LOGS = f"{RESULTS}logs"
SAMPLED = ["eigenvalues.parquet", "measured.parquet"]
BOUNDS = ["bounds.parquet", "optimal.parquet", "tails.parquet", "skipped.csv"]
JOB_COMMAND = "{params.script} <<< {params.files:q} 2> {log:q}"
# Matches the names of the sharded datasets, and nothing if there is none.
SHARDED = "|".join(map(re.escape, fan.sharded())) or "(?!)"


wildcard_constraints:
    name=r"[^/]+",
    part=r"[\w-]+",


def each(pattern, **choices):
    """The pattern for every choice: a list, or a function that gives one from the wildcards."""

    def files(wildcards):
        lists = [own(**wildcards) if callable(own) else own for own in choices.values()]
        filled = (dict(zip(choices, values)) for values in itertools.product(*lists))
        return [pattern.format(**{**wildcards, **values}) for values in filled]

    return files


def in_each_format(table):
    return [f"{table}.{ending}" for ending in TABLE_FORMATS]


@functools.cache
def prepare_to_execute():
    # Whether this run executes jobs is known only once the workflow has been read.
    if workflow.is_main_process and workflow.executor_plugin and not workflow.dryrun:
        if workflow.remote_execution_settings.immediate_submit:
            raise InputError(
                "--immediate-submit can't run kbpipe, whose quick steps run where Snakemake does. "
                "Leave it out, and keep Snakemake running, as under tmux or in a job of its own."
            )
        hold_lock(plan.receipts.folder)
        drop_default_rate_limit()
        if workflow.executor_plugin.name == "slurm":
            poll_within_slurms_memory(workflow.executor_plugin.executor, workflow.executor_settings)


def drop_default_rate_limit():
    """With it, each finished job leaves a timer running, and late in a run they take a whole core."""
    scheduling = workflow.scheduling_settings
    limit = scheduling.max_jobs_per_timespan
    if workflow.local_exec and limit and limit.max_jobs >= 100 * limit.timespan:
        scheduling.max_jobs_per_timespan = None


def settings(stage):
    """A file with the job's part of the config. It is new whenever the job's results are stale."""

    def filled(declared, wildcards):
        return declared(wildcards) if callable(declared) else [str(declared).format(**wildcards)]

    def file(wildcards):
        own, task = getattr(rules, stage), plan.task(stage, **wildcards)
        inputs = [filled(item, wildcards) for key, item in own.input.items() if key != "settings"]
        outputs = [filled(item, wildcards)[0] for item in own.output]
        try:
            prepare_to_execute()
            order = orders.file(task, sum(inputs, []), outputs, *filled(own.log[0], wildcards))
        except InputError as error:
            sys.exit(f"Error: {error}")
        if workflow.touch and order in orders.stale:
            sys.exit(
                f"Error: --touch can't make {outputs[0]} current, since kbpipe judges a result by "
                "what it was made from, not by its time. Run without --touch."
            )
        return order

    return file


def last_round(name):
    """A failed certificate adds a round. Snakemake asks again after each merge."""
    if audit:
        plan.settings(plan.task("pilot", name))
        memo.save()  # or each shard would digest all the data anew
        audit.forget()
    for number in itertools.count(1):
        wildcards = {"name": name, "part": f"round{number}"}
        if audit:
            # Snakemake would leave a deleted merge alone, and trust what was made from an older one.
            outputs = (str(file).format(**wildcards) for file in rules.merge.output)
            workflow.dag.forcefiles.update(file for file in outputs if not os.path.exists(file))
        with open(checkpoints.merge.get(**wildcards).output.verdict) as verdict:
            if verdict.read() == "finished":
                return [wildcards["part"]]


def submission(stage):
    """On a cluster, the short jobs of one group are submitted together."""
    return lambda wildcards: plan.task(stage, **wildcards).group


def shown(path, category):
    """An output that `snakemake --report` includes."""
    labels = {"name": "{name}", "format": path[-3:].strip(".")}
    return report(path, category=category, labels=labels)


def task_of(input):
    """A job that waits for a checkpoint has no settings yet, and is planned again later."""
    return orders.tasks.get(input.settings) or Task("waiting", {})


def job_threads(wildcards, input):
    return task_of(input).threads


def job_memory(wildcards, input, attempt):
    return costs.memory_request(task_of(input).megabytes, attempt)


def job_minutes(wildcards, input, attempt):
    return costs.minutes_request(task_of(input).seconds, attempt)


def job_script(wildcards, input):
    # Snakemake doesn't track a param that takes `input`, so a new location reruns nothing.
    script = plan.script(task_of(input))
    return shlex.join([*python_command(HOME, IN_CONDA), str(script)])


def job_files(wildcards, input, output):
    return json.dumps([dict(input.items()), dict(output.items())])
