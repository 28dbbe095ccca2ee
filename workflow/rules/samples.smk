# Points for a batch of replicates, or for a shard of one.
use rule _job as samples with:
    input:
        settings=settings("samples"),
    output:
        points=f"{CACHE}/samples/{{name}}/{{part}}.parquet",
    log:
        f"{LOGS}/samples/{{name}}/{{part}}.log",
    group:
        submission("samples")
