rule samples:
    """Points for a batch of replicates, or for a shard of one."""
    output:
        f"{CACHE}/samples/{{name}}/{{part}}.parquet",
    log:
        f"{LOGS}/samples/{{name}}/{{part}}.log",
    group:
        submission("samples")
    conda:
        ENVIRONMENT
    threads: cores("samples")
    resources:
        mem_mb=memory("samples"),
        runtime=minutes("samples"),
    params:
        script=script("samples"),
        settings=settings("samples"),
    shell:
        RUN
