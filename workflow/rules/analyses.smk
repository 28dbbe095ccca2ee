rule summary:
    """Tightness and coverage of the bounds in a user's experiment."""
    input:
        inputs("summary"),
    output:
        f"{CACHE}/summaries/{{name}}/summary.parquet",
    log:
        f"{LOGS}/summary/{{name}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: cores("summary")
    resources:
        mem_mb=memory("summary"),
        runtime=minutes("summary"),
    params:
        script=script("summary"),
        settings=settings("summary"),
    shell:
        RUN


rule analysis:
    """A computation of a built-in study."""
    input:
        inputs("analysis"),
    output:
        f"{CACHE}/analyses/{{name}}/tables.parquet",
    log:
        f"{LOGS}/analysis/{{name}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: cores("analysis")
    resources:
        mem_mb=memory("analysis"),
        runtime=minutes("analysis"),
    params:
        script=script("analysis"),
        settings=settings("analysis"),
    shell:
        RUN


rule study_claims:
    """The verdicts on a study's claims."""
    input:
        inputs("study_claims"),
    output:
        f"{CACHE}/claims/{{name}}/claims.parquet",
    log:
        f"{LOGS}/study_claims/{{name}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: cores("study_claims")
    resources:
        mem_mb=memory("study_claims"),
        runtime=minutes("study_claims"),
    params:
        script=script("study_claims"),
        settings=settings("study_claims"),
    shell:
        RUN
