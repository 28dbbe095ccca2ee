# One self-contained page.
use rule _job as report with:
    input:
        claims=each(f"{CACHE}/claims/{{study}}/claims.parquet", study=fan.studies),
        figures=each(f"{RESULTS}figures/{{figure}}.png", figure=fan.figures),
        analyses=each(
            f"{CACHE}/analyses/{{analysis}}/tables.parquet", analysis=fan.tabulated_analyses
        ),
        experiment_figures=each(f"{RESULTS}experiments/{{entry}}/figure.png", entry=fan.experiments),
        summaries=each(f"{CACHE}/summaries/{{entry}}/summary.parquet", entry=fan.experiments),
        dataset_figures=each(f"{RESULTS}datasets/{{entry}}/figure.png", entry=fan.datasets),
        contrasts=each(f"{RESULTS}datasets/{{entry}}/contrast.png", entry=fan.contrasted),
        forecasts=each(f"{RESULTS}datasets/{{entry}}/forecast.png", entry=fan.forecast),
        answers=each(f"{CACHE}/answers/{{entry}}/answers.parquet", entry=fan.datasets),
        sweep_figures=each(f"{RESULTS}sweeps/{{entry}}/figure.png", entry=fan.sweeps),
        overviews=each(f"{CACHE}/sweeps/{{entry}}/overview.parquet", entry=fan.sweeps),
        settings=settings("report"),
    output:
        page=f"{RESULTS}report.html",
    log:
        f"{LOGS}/report.log",
    localrule: True
