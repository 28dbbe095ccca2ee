# What all the rules share. The plan knows each job's settings and cost.

import atexit
import itertools
import json
import shlex

from kbpipe.base.errors import InputError
from kbpipe.pipeline import costs
from kbpipe.pipeline.fanout import FanOut
from kbpipe.pipeline.memo import Memo
from kbpipe.pipeline.orders import STATE, Orders
from kbpipe.pipeline.plan import Plan

memo = Memo(STATE / "memo.json")
atexit.register(memo.save)
try:
    plan = Plan(config, HOME, memo)
except InputError as error:
    sys.exit(f"Error in the config: {error}")
fan, orders = FanOut(plan), Orders(plan)

RESULTS = plan.results
CACHE = f"{RESULTS}/cache"
LOGS = f"{RESULTS}/logs"
SAMPLED = ["eigenvalues.parquet", "measured.parquet"]
BOUNDS = ["bounds.parquet", "optimal.parquet", "tails.parquet", "skipped.csv"]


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


def settings(stage):
    """A file with the job's part of the config, and a digest of its code and the user's files."""
    return lambda wildcards: orders.file(stage, **wildcards)


def submission(stage):
    """On a cluster, the short jobs of one group are submitted together."""
    return lambda wildcards: plan.task(stage, **wildcards).group


def shown(path, category):
    """An output that `snakemake --report` includes."""
    labels = {"name": "{name}", "format": path[-3:].strip(".")}
    return report(path, category=category, labels=labels)


def job_threads(wildcards, input):
    return orders.tasks[input.settings].threads


def job_memory(wildcards, input, attempt):
    return costs.memory_request(orders.tasks[input.settings].megabytes, attempt)


def job_minutes(wildcards, input, attempt):
    return costs.minutes_request(orders.tasks[input.settings].seconds, attempt)


def job_script(wildcards, input):
    # Snakemake doesn't track a param that takes `input`, so a new location reruns nothing.
    search_path = ["env", f"PYTHONPATH={HOME}"] if CHECKOUT else []
    script = plan.script(orders.tasks[input.settings])
    return shlex.join([*search_path, sys.executable, "-P", str(script)])


def job_files(wildcards, input, output):
    return json.dumps([dict(input.items()), dict(output.items())])
