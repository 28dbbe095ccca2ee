# A computation of a built-in study.
use rule _job as analysis with:
    input:
        eigenvalues=each(
            f"{RESULTS}experiments/{{entry}}/{{file}}",
            entry=fan.needed_samples("analysis"),
            file=SAMPLED,
        ),
        bounds=each(
            f"{RESULTS}experiments/{{entry}}/{{file}}",
            entry=fan.needed_experiments("analysis"),
            file=BOUNDS,
        ),
        settings=settings("analysis"),
    output:
        tables=f"{CACHE}/analyses/{{name}}/tables.parquet",
    log:
        f"{LOGS}/analysis/{{name}}.log",
    localrule: True


# The verdicts on a study's claims.
use rule _job as study_claims with:
    input:
        eigenvalues=each(
            f"{RESULTS}experiments/{{entry}}/{{file}}",
            entry=fan.needed_samples("study_claims"),
            file=SAMPLED,
        ),
        bounds=each(
            f"{RESULTS}experiments/{{entry}}/{{file}}",
            entry=fan.needed_experiments("study_claims"),
            file=BOUNDS,
        ),
        analyses=each(
            f"{CACHE}/analyses/{{analysis}}/tables.parquet",
            analysis=fan.needed_analyses("study_claims"),
        ),
        settings=settings("study_claims"),
    output:
        claims=f"{CACHE}/claims/{{name}}/claims.parquet",
    log:
        f"{LOGS}/study_claims/{{name}}.log",
    localrule: True


# A figure of a study.
use rule _job as figure with:
    input:
        eigenvalues=each(
            f"{RESULTS}experiments/{{entry}}/{{file}}",
            entry=fan.needed_samples("figure"),
            file=SAMPLED,
        ),
        bounds=each(
            f"{RESULTS}experiments/{{entry}}/{{file}}",
            entry=fan.needed_experiments("figure"),
            file=BOUNDS,
        ),
        analyses=each(
            f"{CACHE}/analyses/{{analysis}}/tables.parquet", analysis=fan.needed_analyses("figure")
        ),
        settings=settings("figure"),
    output:
        pdf=f"{RESULTS}figures/{{name}}.pdf",
        png=shown(f"{RESULTS}figures/{{name}}.png", "Figures"),
        caption=f"{RESULTS}figures/{{name}}.caption.txt",
    log:
        f"{LOGS}/figure/{{name}}.log",
    localrule: True


# A table of a study, or the claims of all.
use rule _job as table with:
    input:
        analysis=each(
            f"{CACHE}/analyses/{{analysis}}/tables.parquet", analysis=fan.analysis_of_table
        ),
        claims=each(f"{CACHE}/claims/{{study}}/claims.parquet", study=fan.studies_of_table),
        settings=settings("table"),
    output:
        csv=shown(f"{RESULTS}tables/{{name}}.csv", "Tables"),
        markdown=f"{RESULTS}tables/{{name}}.md",
        latex=f"{RESULTS}tables/{{name}}.tex",
    log:
        f"{LOGS}/table/{{name}}.log",
    localrule: True
