# From a dataset's file to its eigenvalues, and all else that doesn't depend on delta.
use rule _job as decompose with:
    input:
        settings=settings("decompose"),
    output:
        findings=f"{CACHE}/decompositions/{{name}}.parquet",
        scores=f"{RESULTS}/datasets/{{name}}/scores.parquet",
    log:
        f"{LOGS}/decompose/{{name}}.log",


# Intervals for the true eigenvalues, and what follows from them.
use rule _job as intervals with:
    input:
        findings=f"{CACHE}/decompositions/{{name}}.parquet",
        settings=settings("intervals"),
    output:
        spectrum=f"{RESULTS}/datasets/{{name}}/spectrum.parquet",
        answers=f"{CACHE}/answers/{{name}}/answers.parquet",
    log:
        f"{LOGS}/intervals/{{name}}.log",
    localrule: True


# A dataset's spectrum with both intervals.
use rule _job as dataset_figure with:
    input:
        answers=f"{CACHE}/answers/{{name}}/answers.parquet",
        settings=settings("dataset_figure"),
    output:
        pdf=f"{RESULTS}/datasets/{{name}}/figure.pdf",
        png=shown(f"{RESULTS}/datasets/{{name}}/figure.png", "Dataset figures"),
    log:
        f"{LOGS}/dataset_figure/{{name}}.log",
    localrule: True


# One of a dataset's tables.
use rule _job as dataset_table with:
    input:
        answers=f"{CACHE}/answers/{{name}}/answers.parquet",
        settings=settings("dataset_table"),
    output:
        csv=f"{RESULTS}/datasets/{{name}}/{{part}}.csv",
        markdown=f"{RESULTS}/datasets/{{name}}/{{part}}.md",
        latex=f"{RESULTS}/datasets/{{name}}/{{part}}.tex",
    log:
        f"{LOGS}/dataset_table/{{name}}/{{part}}.log",
    localrule: True
