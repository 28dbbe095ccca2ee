# samples → eigenvalues → bounds → best r → figures and tables. See docs/architecture.md.

import os
import sys

from snakemake.utils import min_version

min_version("9.27")

SNAKEFILE = os.path.abspath(workflow.snakefile)
HOME = os.path.dirname(SNAKEFILE)
# A checkout runs the code beside this file, whichever kbpipe is installed.
if os.path.isdir(os.path.join(HOME, "kbpipe")):
    sys.path.insert(0, HOME)
LOCAL_CONFIG = os.path.join("config", "config.yaml")


configfile: LOCAL_CONFIG if os.path.exists(LOCAL_CONFIG) else os.path.join(HOME, LOCAL_CONFIG)


include: "workflow/rules/common.smk"
include: "workflow/rules/console.smk"


rule all:
    default_target: True
    input:
        plan.everything(),
    localrule: True


include: "workflow/rules/job.smk"
include: "workflow/rules/samples.smk"
include: "workflow/rules/eigenvalues.smk"
include: "workflow/rules/bounds.smk"
include: "workflow/rules/experiments.smk"
include: "workflow/rules/datasets.smk"
include: "workflow/rules/shards.smk"
include: "workflow/rules/sweeps.smk"
include: "workflow/rules/studies.smk"
include: "workflow/rules/report.smk"


for target, files in plan.targets().items():

    rule:
        name:
            target
        input:
            files,
        localrule: True
