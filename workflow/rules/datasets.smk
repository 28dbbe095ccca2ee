# From a dataset's file to its eigenvalues, and all else that doesn't depend on delta.
use rule _job as decompose with:
    input:
        settings=settings("decompose"),
    output:
        findings=f"{CACHE}/decompositions/{{name}}.parquet",
        scores=f"{RESULTS}datasets/{{name}}/scores.parquet",
    log:
        f"{LOGS}/decompose/{{name}}.log",
    wildcard_constraints:
        name=UNSHARDED,


# The rows to use as inducing points. They need no eigenvalue.
use rule _job as landmarks with:
    input:
        settings=settings("landmarks"),
    output:
        table=f"{RESULTS}datasets/{{name}}/landmarks.parquet",
        answer=f"{CACHE}/landmarks/{{name}}.parquet",
    log:
        f"{LOGS}/landmarks/{{name}}.log",
    wildcard_constraints:
        name=UNSHARDED,


# With `by`: each level's eigenvalues under one kernel, and the tests between the levels.
use rule _job as levels with:
    input:
        settings=settings("levels"),
    output:
        levels=f"{CACHE}/levels/{{name}}.parquet",
    log:
        f"{LOGS}/levels/{{name}}.log",


# With `forecast`: the spectra of subsamples. They serve any sizes, and a sharded dataset too.
use rule _job as subsamples with:
    input:
        findings=f"{CACHE}/decompositions/{{name}}.parquet",
        levels=each(f"{CACHE}/levels/{{entry}}.parquet", entry=fan.if_contrasted),
        pilot=each(
            f"{CACHE}/pilots/{{entry}}/{{part}}.parquet",
            entry=fan.if_sharded,
            part=["survey", "excerpts"],
        ),
        settings=settings("subsamples"),
    output:
        growth=f"{CACHE}/subsamples/{{name}}.parquet",
    log:
        f"{LOGS}/subsamples/{{name}}.log",


# Intervals for the true eigenvalues, and what follows from them.
use rule _job as intervals with:
    input:
        findings=f"{CACHE}/decompositions/{{name}}.parquet",
        landmarks=f"{CACHE}/landmarks/{{name}}.parquet",
        levels=each(f"{CACHE}/levels/{{entry}}.parquet", entry=fan.if_contrasted),
        growth=each(f"{CACHE}/subsamples/{{entry}}.parquet", entry=fan.if_forecast),
        settings=settings("intervals"),
    output:
        spectrum=f"{RESULTS}datasets/{{name}}/spectrum.parquet",
        summary=f"{RESULTS}datasets/{{name}}/summary.parquet",
        stability=f"{RESULTS}datasets/{{name}}/stability.parquet",
        answers=f"{CACHE}/answers/{{name}}/answers.parquet",
    log:
        f"{LOGS}/intervals/{{name}}.log",
    localrule: True


# Each column's correlation with each component.
use rule _job as loadings with:
    input:
        answers=f"{CACHE}/answers/{{name}}/answers.parquet",
        settings=settings("loadings"),
    output:
        table=f"{RESULTS}datasets/{{name}}/loadings.parquet",
        slim=slim(f"{RESULTS}datasets/{{name}}/loadings"),
        pdf=f"{RESULTS}datasets/{{name}}/loadings.pdf",
        png=shown(f"{RESULTS}datasets/{{name}}/loadings.png", "Loadings"),
        caption=f"{RESULTS}datasets/{{name}}/loadings.caption.txt",
    log:
        f"{LOGS}/loadings/{{name}}.log",
    localrule: True


# With a target, its errors against the components and the ridge.
use rule _job as prediction with:
    input:
        answers=f"{CACHE}/answers/{{name}}/answers.parquet",
        settings=settings("prediction"),
    output:
        pdf=f"{RESULTS}datasets/{{name}}/prediction.pdf",
        png=shown(f"{RESULTS}datasets/{{name}}/prediction.png", "Dataset figures"),
        caption=f"{RESULTS}datasets/{{name}}/prediction.caption.txt",
    log:
        f"{LOGS}/prediction/{{name}}.log",
    localrule: True


# The ratios of the levels' eigenvalues, and their overlay.
use rule _job as contrast with:
    input:
        answers=f"{CACHE}/answers/{{name}}/answers.parquet",
        settings=settings("contrast"),
    output:
        table=f"{RESULTS}datasets/{{name}}/contrast.parquet",
        slim=slim(f"{RESULTS}datasets/{{name}}/contrast"),
        pdf=f"{RESULTS}datasets/{{name}}/contrast.pdf",
        png=shown(f"{RESULTS}datasets/{{name}}/contrast.png", "Contrasts"),
        caption=f"{RESULTS}datasets/{{name}}/contrast.caption.txt",
    log:
        f"{LOGS}/contrast/{{name}}.log",
    localrule: True


# The sums at other numbers of rows, and their curves.
use rule _job as forecast with:
    input:
        answers=f"{CACHE}/answers/{{name}}/answers.parquet",
        settings=settings("forecast"),
    output:
        table=f"{RESULTS}datasets/{{name}}/forecast.parquet",
        slim=slim(f"{RESULTS}datasets/{{name}}/forecast"),
        pdf=f"{RESULTS}datasets/{{name}}/forecast.pdf",
        png=shown(f"{RESULTS}datasets/{{name}}/forecast.png", "Forecasts"),
        caption=f"{RESULTS}datasets/{{name}}/forecast.caption.txt",
    log:
        f"{LOGS}/forecast/{{name}}.log",
    localrule: True


# A dataset's spectrum with both intervals, and its rows in the plane of two components.
use rule _job as dataset_figure with:
    input:
        answers=f"{CACHE}/answers/{{name}}/answers.parquet",
        settings=settings("dataset_figure"),
    output:
        pdf=f"{RESULTS}datasets/{{name}}/figure.pdf",
        png=shown(f"{RESULTS}datasets/{{name}}/figure.png", "Dataset figures"),
        caption=f"{RESULTS}datasets/{{name}}/figure.caption.txt",
        scores_pdf=f"{RESULTS}datasets/{{name}}/scores.pdf",
        scores_png=shown(f"{RESULTS}datasets/{{name}}/scores.png", "Scores"),
        scores_caption=f"{RESULTS}datasets/{{name}}/scores.caption.txt",
    log:
        f"{LOGS}/dataset_figure/{{name}}.log",
    localrule: True


# A dataset's tables, in each format.
use rule _job as dataset_table with:
    input:
        answers=f"{CACHE}/answers/{{name}}/answers.parquet",
        settings=settings("dataset_table"),
    output:
        table=in_each_format(f"{RESULTS}datasets/{{name}}/table"),
        answers=in_each_format(f"{RESULTS}datasets/{{name}}/answers"),
        about=in_each_format(f"{RESULTS}datasets/{{name}}/about"),
        slim_table=slim(f"{RESULTS}datasets/{{name}}/table"),
        slim_summary=slim(f"{RESULTS}datasets/{{name}}/summary"),
    log:
        f"{LOGS}/dataset_table/{{name}}.log",
    localrule: True


# With a target, the tables of its fits.
use rule _job as target_table with:
    input:
        answers=f"{CACHE}/answers/{{name}}/answers.parquet",
        settings=settings("target_table"),
    output:
        weights=in_each_format(f"{RESULTS}datasets/{{name}}/weights"),
        ridge=in_each_format(f"{RESULTS}datasets/{{name}}/ridge"),
        components=in_each_format(f"{RESULTS}datasets/{{name}}/components"),
    log:
        f"{LOGS}/target_table/{{name}}.log",
    localrule: True
