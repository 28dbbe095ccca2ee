# Every other rule is this one, with inputs, outputs and a log of its own. A quick step adds
# `localrule`, which Snakemake does not pass on, to stay off a cluster's queue.


rule _job:
    log:
        f"{LOGS}/job.log",
    conda:
        ENVIRONMENT
    threads: job_threads
    resources:
        mem_mb=job_memory,
        # A site's default for this would take the place of mem_mb.
        mem_mb_per_cpu=0,
        runtime=job_minutes,
    params:
        script=job_script,
        files=job_files,
    shell:
        JOB_COMMAND
