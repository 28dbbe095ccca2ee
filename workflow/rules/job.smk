# Every other rule is one of these two, with inputs, outputs and a log of its own.


rule _job:
    log:
        f"{LOGS}/job.log",
    conda:
        ENVIRONMENT
    threads: job_threads
    resources:
        mem_mb=job_memory,
        runtime=job_minutes,
    params:
        script=job_script,
        files=job_files,
    shell:
        "{params.script} <<< {params.files:q} 2> {log:q}"


# On a cluster, a quick step runs where Snakemake does.
use rule _job as _local_job with:
    localrule: True
