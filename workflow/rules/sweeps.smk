# The points of a sweep, which are ordinary entries, in one table.
use rule _job as sweep with:
    input:
        summaries=each(f"{CACHE}/summaries/{{entry}}/summary.parquet", entry=fan.swept_experiments),
        answers=each(f"{CACHE}/answers/{{entry}}/answers.parquet", entry=fan.swept_datasets),
        settings=settings("sweep"),
    output:
        table=f"{RESULTS}sweeps/{{name}}/table.parquet",
        overview=f"{CACHE}/sweeps/{{name}}/overview.parquet",
        slim=slim(f"{RESULTS}sweeps/{{name}}/table"),
    log:
        f"{LOGS}/sweep/{{name}}.log",
    localrule: True


# The same as facets.
use rule _job as sweep_figure with:
    input:
        table=f"{RESULTS}sweeps/{{name}}/table.parquet",
        settings=settings("sweep_figure"),
    output:
        pdf=f"{RESULTS}sweeps/{{name}}/figure.pdf",
        png=shown(f"{RESULTS}sweeps/{{name}}/figure.png", "Sweeps"),
        caption=f"{RESULTS}sweeps/{{name}}/figure.caption.txt",
    log:
        f"{LOGS}/sweep_figure/{{name}}.log",
    localrule: True
