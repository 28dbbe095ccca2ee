# Reduce some rows of a large sample to a small factor.
use rule _job as shard with:
    input:
        points=each(f"{CACHE}/samples/{{source}}/{{part}}.parquet", source=fan.source),
        settings=settings("shard"),
    output:
        shard=f"{CACHE}/shards/{{name}}/{{part}}.parquet",
    log:
        f"{LOGS}/shard/{{name}}/{{part}}.log",
    group:
        submission("shard")


# Eigenvalues and their numerical errors for a batch of replicates.
use rule _job as eigenvalues with:
    input:
        points=each(
            f"{CACHE}/samples/{{source}}/{{part}}.parquet", source=fan.source_unless_sharded
        ),
        shards=each(f"{CACHE}/shards/{{name}}/{{shard}}.parquet", shard=fan.shards),
        settings=settings("eigenvalues"),
    output:
        eigenvalues=f"{CACHE}/eigenvalues/{{name}}/{{part}}.parquet",
    log:
        f"{LOGS}/eigenvalues/{{name}}/{{part}}.log",
    group:
        submission("eigenvalues")


# The terms of Theorem 1 on each sample; they don't depend on delta.
use rule _job as measure with:
    input:
        points=each(
            f"{CACHE}/samples/{{source}}/{{part}}.parquet", source=fan.source_unless_sharded
        ),
        shards=each(f"{CACHE}/shards/{{name}}/{{shard}}.parquet", shard=fan.shards),
        settings=settings("measure"),
    output:
        measured=f"{CACHE}/measured/{{name}}/{{part}}.parquet",
    log:
        f"{LOGS}/measure/{{name}}/{{part}}.log",
    group:
        submission("measure")


# Join an experiment's batches.
use rule _job as gather with:
    input:
        eigenvalues=each(f"{CACHE}/eigenvalues/{{name}}/{{part}}.parquet", part=fan.batches),
        measured=each(f"{CACHE}/measured/{{name}}/{{part}}.parquet", part=fan.measured_batches),
        settings=settings("gather"),
    output:
        eigenvalues=f"{RESULTS}experiments/{{name}}/eigenvalues.parquet",
        measured=f"{RESULTS}experiments/{{name}}/measured.parquet",
    log:
        f"{LOGS}/gather/{{name}}.log",
    group:
        submission("gather")
