rule optimal:
    """The best r and the best bound for each index, and the tail sums."""
    input:
        inputs("optimal"),
    output:
        f"{RESULTS}/experiments/{{name}}/optimal.parquet",
        f"{RESULTS}/experiments/{{name}}/tails.parquet",
        f"{RESULTS}/experiments/{{name}}/skipped.csv",
    log:
        f"{LOGS}/optimal/{{name}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: cores("optimal")
    resources:
        mem_mb=memory("optimal"),
        runtime=minutes("optimal"),
    params:
        script=script("optimal"),
        settings=settings("optimal"),
    shell:
        RUN
