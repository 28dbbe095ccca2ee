rule shard:
    """Reduce some rows of a large sample to a small factor."""
    input:
        inputs("shard"),
    output:
        f"{CACHE}/shards/{{name}}/{{part}}.parquet",
    log:
        f"{LOGS}/shard/{{name}}/{{part}}.log",
    group:
        submission("shard")
    conda:
        ENVIRONMENT
    threads: cores("shard")
    resources:
        mem_mb=memory("shard"),
        runtime=minutes("shard"),
    params:
        script=script("shard"),
        settings=settings("shard"),
    shell:
        RUN


rule eigenvalues:
    """Eigenvalues and their numerical errors for a batch of replicates."""
    input:
        inputs("eigenvalues"),
    output:
        f"{CACHE}/eigenvalues/{{name}}/{{part}}.parquet",
    log:
        f"{LOGS}/eigenvalues/{{name}}/{{part}}.log",
    group:
        submission("eigenvalues")
    conda:
        ENVIRONMENT
    threads: cores("eigenvalues")
    resources:
        mem_mb=memory("eigenvalues"),
        runtime=minutes("eigenvalues"),
    params:
        script=script("eigenvalues"),
        settings=settings("eigenvalues"),
    shell:
        RUN


rule measure:
    """The terms of Theorem 1 on each sample; they don't depend on delta."""
    input:
        inputs("measure"),
    output:
        f"{CACHE}/measured/{{name}}/{{part}}.parquet",
    log:
        f"{LOGS}/measure/{{name}}/{{part}}.log",
    group:
        submission("measure")
    conda:
        ENVIRONMENT
    threads: cores("measure")
    resources:
        mem_mb=memory("measure"),
        runtime=minutes("measure"),
    params:
        script=script("measure"),
        settings=settings("measure"),
    shell:
        RUN


rule gather:
    """Join an experiment's batches."""
    input:
        inputs("gather"),
    output:
        f"{RESULTS}/experiments/{{name}}/eigenvalues.parquet",
        f"{RESULTS}/experiments/{{name}}/measured.parquet",
    log:
        f"{LOGS}/gather/{{name}}.log",
    group:
        submission("gather")
    conda:
        ENVIRONMENT
    threads: cores("gather")
    resources:
        mem_mb=memory("gather"),
        runtime=minutes("gather"),
    params:
        script=script("gather"),
        settings=settings("gather"),
    shell:
        RUN
