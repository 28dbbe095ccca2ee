# A dataset that is too large for one job. See docs/cluster.md.


# The scales, the width, the split interval's design and the first pivots.
use rule _job as pilot with:
    input:
        settings=settings("pilot"),
    output:
        survey=f"{CACHE}/pilots/{{name}}/survey.parquet",
        excerpts=f"{CACHE}/pilots/{{name}}/excerpts.parquet",
        pivots=f"{CACHE}/pilots/{{name}}/next.parquet",
    log:
        f"{LOGS}/pilot/{{name}}.log",


# One pass over one shard, in one round.
use rule _job as dataset_shard with:
    input:
        survey=f"{CACHE}/pilots/{{name}}/survey.parquet",
        pivots=each(f"{CACHE}/{{source}}/next.parquet", source=fan.pivot_source),
        settings=settings("dataset_shard"),
    output:
        sums=f"{CACHE}/passes/{{name}}/{{part}}.parquet",
    log:
        f"{LOGS}/dataset_shard/{{name}}/{{part}}.log",


# The certificate of a round. `next` holds the findings, or the pivots of a further round.
# A checkpoint can't be made by `use rule`, so it repeats the directives of `_job`.
checkpoint merge:
    input:
        survey=f"{CACHE}/pilots/{{name}}/survey.parquet",
        excerpts=f"{CACHE}/pilots/{{name}}/excerpts.parquet",
        pivots=each(f"{CACHE}/{{source}}/next.parquet", source=fan.pivot_source),
        passes=each(f"{CACHE}/passes/{{name}}/{{shard}}.parquet", shard=fan.dataset_shards),
        settings=settings("merge"),
    output:
        next=f"{CACHE}/merges/{{name}}/{{part}}/next.parquet",
        verdict=f"{CACHE}/merges/{{name}}/{{part}}/verdict.txt",
    log:
        f"{LOGS}/merge/{{name}}/{{part}}.log",
    conda:
        ENVIRONMENT
    threads: job_threads
    resources:
        mem_mb=job_memory,
        mem_mb_per_cpu=0,
        runtime=job_minutes,
    params:
        script=job_script,
        files=job_files,
    shell:
        JOB_COMMAND


# The last round's findings, where `decompose` would have put them.
use rule _job as merged with:
    input:
        finished=each(f"{CACHE}/merges/{{name}}/{{round}}/next.parquet", round=last_round),
        settings=settings("merged"),
    output:
        findings=f"{CACHE}/decompositions/{{name}}.parquet",
        scores=f"{RESULTS}datasets/{{name}}/scores.parquet",
    log:
        f"{LOGS}/merged/{{name}}.log",
    wildcard_constraints:
        name=SHARDED,
    localrule: True


# Its landmarks, among a random sample of the rows.
use rule _job as sample_landmarks with:
    input:
        survey=f"{CACHE}/pilots/{{name}}/survey.parquet",
        excerpts=f"{CACHE}/pilots/{{name}}/excerpts.parquet",
        settings=settings("sample_landmarks"),
    output:
        table=f"{RESULTS}datasets/{{name}}/landmarks.parquet",
        answer=f"{CACHE}/landmarks/{{name}}.parquet",
    log:
        f"{LOGS}/sample_landmarks/{{name}}.log",
    wildcard_constraints:
        name=SHARDED,
