# Connects the rules to the plan, which knows each job's inputs, settings and cost.

import shlex

from kbpipe.base.errors import InputError
from kbpipe.pipeline import costs
from kbpipe.pipeline.plan import Plan

try:
    plan = Plan(config, HOME)
except InputError as error:
    sys.exit(f"Error in the config: {error}")

RESULTS = plan.results
CACHE = f"{RESULTS}/cache"
LOGS = f"{RESULTS}/logs"
ENVIRONMENT = os.path.join(HOME, "environment.yml")
RUN = "{params.script} {input:q} -- {output:q} <<< {params.settings:q} 2> {log:q}"


wildcard_constraints:
    name=r"[^/]+",
    part=r"[\w-]+",


def task(stage, wildcards):
    return plan.task(stage, wildcards.get("name", ""), wildcards.get("part", ""))


def inputs(stage):
    return lambda wildcards: task(stage, wildcards).inputs


def settings(stage):
    return lambda wildcards: plan.settings(task(stage, wildcards))


def script(stage):
    # Snakemake doesn't track a param that takes `output`, so a new location reruns nothing.
    def command(wildcards, output):
        search_path = ["env", f"PYTHONPATH={HOME}"] if CHECKOUT else []
        path = plan.scripts / f"{task(stage, wildcards).script}.py"
        return shlex.join([*search_path, sys.executable, "-P", str(path)])

    return command


def cores(stage):
    return lambda wildcards: task(stage, wildcards).threads


def memory(stage):
    return lambda wildcards, attempt: costs.memory_request(
        task(stage, wildcards).megabytes, attempt
    )


def minutes(stage):
    return lambda wildcards, attempt: costs.minutes_request(task(stage, wildcards).seconds, attempt)


def submission(stage):
    """On a cluster, the short jobs of one group are submitted together."""
    return lambda wildcards: task(stage, wildcards).group


def shown(path, category):
    """An output that `snakemake --report` includes."""
    return report(
        path, category=category, labels={"name": "{name}", "format": path[-3:].strip(".")}
    )
