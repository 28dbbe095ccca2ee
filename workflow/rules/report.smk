# One self-contained page.
use rule _job as report with:
    input:
        claims=each(f"{CACHE}/claims/{{study}}/claims.parquet", study=fan.studies),
        figures=each(f"{RESULTS}figures/{{figure}}.{{ending}}", figure=fan.figures, ending=PICTURED),
        analyses=each(
            f"{CACHE}/analyses/{{analysis}}/tables.parquet", analysis=fan.tabulated_analyses
        ),
        experiment_figures=each(
            f"{RESULTS}experiments/{{entry}}/figure.{{ending}}",
            entry=fan.experiments,
            ending=PICTURED,
        ),
        summaries=each(f"{CACHE}/summaries/{{entry}}/summary.parquet", entry=fan.experiments),
        dataset_figures=each(
            f"{RESULTS}datasets/{{figure}}.{{ending}}", figure=fan.dataset_figures, ending=PICTURED
        ),
        answers=each(f"{CACHE}/answers/{{entry}}/answers.parquet", entry=fan.datasets),
        sweep_figures=each(
            f"{RESULTS}sweeps/{{entry}}/figure.{{ending}}", entry=fan.sweeps, ending=PICTURED
        ),
        overviews=each(f"{CACHE}/sweeps/{{entry}}/overview.parquet", entry=fan.sweeps),
        settings=settings("report"),
    output:
        page=f"{RESULTS}report.html",
    log:
        f"{LOGS}/report.log",
    localrule: True
