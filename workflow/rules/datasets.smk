rule decompose:
    """A dataset's eigenvalues and score moments; they don't depend on delta."""
    output:
        f"{CACHE}/decompositions/{{name}}.parquet",
        f"{RESULTS}/datasets/{{name}}/scores.parquet",
    log:
        f"{LOGS}/decompose/{{name}}.log",
    conda:
        ENVIRONMENT
    threads: cores("decompose")
    resources:
        mem_mb=memory("decompose"),
        runtime=minutes("decompose"),
    params:
        script=script("decompose"),
        settings=settings("decompose"),
    shell:
        RUN


rule intervals:
    """Intervals for the true eigenvalues, and what follows from them."""
    input:
        inputs("intervals"),
    output:
        f"{RESULTS}/datasets/{{name}}/spectrum.parquet",
        f"{CACHE}/answers/{{name}}/answers.parquet",
    log:
        f"{LOGS}/intervals/{{name}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: cores("intervals")
    resources:
        mem_mb=memory("intervals"),
        runtime=minutes("intervals"),
    params:
        script=script("intervals"),
        settings=settings("intervals"),
    shell:
        RUN
