rule figure:
    """A figure of a built-in study."""
    input:
        inputs("figure"),
    output:
        f"{RESULTS}/figures/{{name}}.pdf",
        shown(f"{RESULTS}/figures/{{name}}.png", "Figures"),
    log:
        f"{LOGS}/figure/{{name}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: cores("figure")
    resources:
        mem_mb=memory("figure"),
        runtime=minutes("figure"),
    params:
        script=script("figure"),
        settings=settings("figure"),
    shell:
        RUN


rule table:
    """A table of a built-in study, or the claims."""
    input:
        inputs("table"),
    output:
        shown(f"{RESULTS}/tables/{{name}}.csv", "Tables"),
        f"{RESULTS}/tables/{{name}}.md",
        f"{RESULTS}/tables/{{name}}.tex",
    log:
        f"{LOGS}/table/{{name}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: cores("table")
    resources:
        mem_mb=memory("table"),
        runtime=minutes("table"),
    params:
        script=script("table"),
        settings=settings("table"),
    shell:
        RUN


rule experiment_figure:
    """A user's experiment: its errors beside its bounds."""
    input:
        inputs("experiment_figure"),
    output:
        f"{RESULTS}/experiments/{{name}}/figure.pdf",
        shown(f"{RESULTS}/experiments/{{name}}/figure.png", "Experiment figures"),
    log:
        f"{LOGS}/experiment_figure/{{name}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: cores("experiment_figure")
    resources:
        mem_mb=memory("experiment_figure"),
        runtime=minutes("experiment_figure"),
    params:
        script=script("experiment_figure"),
        settings=settings("experiment_figure"),
    shell:
        RUN


rule experiment_table:
    """A user's experiment: tightness and coverage."""
    input:
        inputs("experiment_table"),
    output:
        shown(f"{RESULTS}/experiments/{{name}}/table.csv", "Experiment tables"),
        f"{RESULTS}/experiments/{{name}}/table.md",
        f"{RESULTS}/experiments/{{name}}/table.tex",
    log:
        f"{LOGS}/experiment_table/{{name}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: cores("experiment_table")
    resources:
        mem_mb=memory("experiment_table"),
        runtime=minutes("experiment_table"),
    params:
        script=script("experiment_table"),
        settings=settings("experiment_table"),
    shell:
        RUN


rule dataset_figure:
    """A dataset's spectrum with both intervals."""
    input:
        inputs("dataset_figure"),
    output:
        f"{RESULTS}/datasets/{{name}}/figure.pdf",
        shown(f"{RESULTS}/datasets/{{name}}/figure.png", "Dataset figures"),
    log:
        f"{LOGS}/dataset_figure/{{name}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: cores("dataset_figure")
    resources:
        mem_mb=memory("dataset_figure"),
        runtime=minutes("dataset_figure"),
    params:
        script=script("dataset_figure"),
        settings=settings("dataset_figure"),
    shell:
        RUN


rule dataset_table:
    """One of a dataset's tables."""
    input:
        inputs("dataset_table"),
    output:
        f"{RESULTS}/datasets/{{name}}/{{part}}.csv",
        f"{RESULTS}/datasets/{{name}}/{{part}}.md",
        f"{RESULTS}/datasets/{{name}}/{{part}}.tex",
    log:
        f"{LOGS}/dataset_table/{{name}}/{{part}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: cores("dataset_table")
    resources:
        mem_mb=memory("dataset_table"),
        runtime=minutes("dataset_table"),
    params:
        script=script("dataset_table"),
        settings=settings("dataset_table"),
    shell:
        RUN


rule report:
    """One self-contained page."""
    input:
        inputs("report"),
    output:
        f"{RESULTS}/report.html",
    log:
        f"{LOGS}/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: cores("report")
    resources:
        mem_mb=memory("report"),
        runtime=minutes("report"),
    params:
        script=script("report"),
        settings=settings("report"),
    shell:
        RUN
