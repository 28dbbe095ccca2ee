# Tightness and coverage of the bounds in a user's experiment.
use rule _job as summary with:
    input:
        eigenvalues=each(
            f"{RESULTS}experiments/{{entry}}/{{file}}", entry=fan.if_sampled, file=SAMPLED
        ),
        bounds=each(f"{RESULTS}experiments/{{name}}/{{file}}", file=BOUNDS),
        settings=settings("summary"),
    output:
        summary=f"{CACHE}/summaries/{{name}}/summary.parquet",
    log:
        f"{LOGS}/summary/{{name}}.log",
    localrule: True


# Its errors beside its bounds.
use rule _job as experiment_figure with:
    input:
        summary=f"{CACHE}/summaries/{{name}}/summary.parquet",
        settings=settings("experiment_figure"),
    output:
        pdf=f"{RESULTS}experiments/{{name}}/figure.pdf",
        png=shown(f"{RESULTS}experiments/{{name}}/figure.png", "Experiment figures"),
        caption=f"{RESULTS}experiments/{{name}}/figure.caption.txt",
    log:
        f"{LOGS}/experiment_figure/{{name}}.log",
    localrule: True


# The same as a table.
use rule _job as experiment_table with:
    input:
        summary=f"{CACHE}/summaries/{{name}}/summary.parquet",
        settings=settings("experiment_table"),
    output:
        csv=shown(f"{RESULTS}experiments/{{name}}/table.csv", "Experiment tables"),
        markdown=f"{RESULTS}experiments/{{name}}/table.md",
        latex=f"{RESULTS}experiments/{{name}}/table.tex",
        slim=slim(f"{RESULTS}experiments/{{name}}/table"),
    log:
        f"{LOGS}/experiment_table/{{name}}.log",
    localrule: True
