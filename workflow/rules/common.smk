# What all the rules share. The plan knows each job's settings and cost.

import atexit
import functools
import itertools
import json
import re
import shlex

from snakemake.io import checkpoint_target
from snakemake.settings.types import DeploymentMethod

from kbpipe.base.errors import InputError
from kbpipe.config.model import refuse_repeated_keys
from kbpipe.pipeline import costs, execution
from kbpipe.pipeline.job import RUN_VARIABLE
from kbpipe.pipeline.plan import FanOut, Plan
from kbpipe.pipeline.provenance import FILE_CACHE, FileCache
from kbpipe.pipeline.staleness import Audit, SettingsFiles
from kbpipe.pipeline.tasks import SLIM_FORMATS, TABLE_FORMATS, Task

ENVIRONMENT = os.path.join(HOME, "workflow", "envs", "jobs.yaml")
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method

file_cache, audit = FileCache(FILE_CACHE), None
try:
    record = execution.RunRecord(config, workflow.is_main_process)
    plan = Plan(record.config, HOME, file_cache)
    if workflow.is_main_process:  # and not one that runs a job on a cluster node
        for path in workflow.configfiles:
            refuse_repeated_keys(path)
        execution.preflight(plan, execution.python_command(HOME))
        pinned = execution.pinned_versions(ENVIRONMENT) if IN_CONDA else None
        audit = Audit(plan, file_cache, pinned, lambda: workflow.dryrun)
        atexit.register(file_cache.save)
except InputError as error:
    sys.exit(f"Error in the config: {error}")
fan, settings_files = FanOut(plan), SettingsFiles(plan, audit, record)


envvars:
    RUN_VARIABLE,


RESULTS = plan.prefix
CACHE = f"{RESULTS}cache"
LOGS = f"{RESULTS}logs"
SAMPLED = ["eigenvalues.parquet", "measured.parquet"]
BOUNDS = ["bounds.parquet", "optimal.parquet", "tails.parquet", "skipped.csv"]
PICTURED = ["png", "caption.txt"]
JOB_COMMAND = "{params.script} <<< {params.files:q} 2> {log:q}"
# Each matches the names of such datasets, and nothing if there is none. Only one rule may fit a
# result, since the other would find it stale.
SHARDED = "|".join(map(re.escape, fan.sharded())) or "(?!)"
UNSHARDED = "|".join(map(re.escape, fan.unsharded())) or "(?!)"


wildcard_constraints:
    name=r"[^/]+",
    part=r"[\w-]+",


def each(pattern, **choices):
    """The pattern for every choice: a list, or a function that gives one from the wildcards."""

    def files(wildcards):
        lists = [choice(**wildcards) if callable(choice) else choice for choice in choices.values()]
        filled = (dict(zip(choices, values)) for values in itertools.product(*lists))
        return [pattern.format(**{**wildcards, **values}) for values in filled]

    return files


def in_each_format(table):
    return [f"{table}.{ending}" for ending in TABLE_FORMATS]


def slim(table):
    return [f"{table}.{ending}" for ending in SLIM_FORMATS]


@functools.cache
def prepare_to_execute():
    # Whether this run executes jobs is known only once the workflow has been read.
    if workflow.is_main_process and workflow.executor_plugin and not workflow.dryrun:
        if workflow.remote_execution_settings.immediate_submit:
            raise InputError(
                "--immediate-submit can't run kbpipe, whose quick steps run where Snakemake does. "
                "Leave it out, and keep Snakemake running, as under tmux or in a job of its own."
            )
        execution.hold_lock(plan.receipts.folder)
        if workflow.local_exec:
            execution.drop_default_rate_limit(workflow.scheduling_settings)
        if workflow.executor_plugin.name == "slurm":
            executor = workflow.executor_plugin.executor
            execution.poll_within_slurms_memory(executor, workflow.executor_settings)


def settings(stage):
    """The input with the job's part of the config. It also tells Snakemake if the job is stale."""

    def filled(declared, wildcards):
        return declared(wildcards) if callable(declared) else [str(declared).format(**wildcards)]

    def file(wildcards):
        declared, task = getattr(rules, stage), plan.task(stage, **wildcards)
        named = (item for name, item in declared.input.items() if name != "settings")
        inputs = [path for item in named for path in filled(item, wildcards)]
        outputs = [filled(item, wildcards)[0] for item in declared.output]
        try:
            prepare_to_execute()
            job = settings_files.prepare(task, inputs, outputs, *filled(declared.log[0], wildcards))
        except InputError as error:
            sys.exit(f"Error: {error}")
        if not job.is_stale:
            # Snakemake compares no times for a job with this flag, yet reruns it after a job that
            # it depends on. With `ancient` inputs it would do neither.
            return checkpoint_target(job.settings_file)
        if workflow.touch:
            sys.exit(
                f"Error: --touch can't make {outputs[0]} current, since kbpipe judges a result by "
                "what it was made from, not by its time. Run without --touch."
            )
        if not job.is_new:  # a new job runs anyway, and a dry run then gives the plainer reason
            workflow.dag.forcefiles.update(outputs)
        return job.settings_file

    return file


def last_round(name):
    """A failed certificate adds a round. Snakemake asks again after each merge."""
    if audit:
        plan.settings(plan.task("pilot", name))
        file_cache.save()  # or each shard would digest all the data anew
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
    return settings_files.tasks.get(input.settings) or Task("waiting", {})


def job_threads(wildcards, input):
    return task_of(input).threads


def job_memory(wildcards, input, attempt):
    return costs.memory_request(task_of(input).megabytes, attempt)


def job_minutes(wildcards, input, attempt):
    return costs.minutes_request(task_of(input).seconds, attempt)


@functools.cache
def handover():
    """Only for the jobs that this process runs, in its own environment."""
    is_local = workflow.is_main_process and not workflow.deployment_settings.deployment_method
    executes = workflow.executor_plugin and not workflow.dryrun
    return execution.handover_command(HOME) if is_local and executes else []


def job_script(wildcards, input):
    # Snakemake doesn't track a param that takes `input`, so a new location reruns nothing.
    script = plan.script(task_of(input))
    command = [*execution.python_command(HOME, IN_CONDA), str(script)]
    return shlex.join([*handover(), input.settings, *command] if handover() else command)


def job_files(wildcards, input, output):
    return json.dumps([dict(input.items()), dict(output.items())])
