rule bounds:
    """The terms of the bounds that have an r, and the limits of those that have none."""
    output:
        f"{RESULTS}/experiments/{{name}}/bounds.parquet",
        f"{CACHE}/direct/{{name}}.parquet",
    log:
        f"{LOGS}/bounds/{{name}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: cores("bounds")
    resources:
        mem_mb=memory("bounds"),
        runtime=minutes("bounds"),
    params:
        script=script("bounds"),
        settings=settings("bounds"),
    shell:
        RUN
