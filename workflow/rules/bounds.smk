# The terms of the bounds that have an r, and the ends of those that have none.
use rule _job as bounds with:
    input:
        settings=settings("bounds"),
    output:
        terms=f"{RESULTS}experiments/{{name}}/bounds.parquet",
        direct=f"{CACHE}/direct/{{name}}.parquet",
    log:
        f"{LOGS}/bounds/{{name}}.log",
    localrule: True


# The best r and the best bound for each index, and the tail sums.
use rule _job as optimal with:
    input:
        direct=f"{CACHE}/direct/{{name}}.parquet",
        settings=settings("optimal"),
    output:
        optimal=f"{RESULTS}experiments/{{name}}/optimal.parquet",
        tails=f"{RESULTS}experiments/{{name}}/tails.parquet",
        skipped=f"{RESULTS}experiments/{{name}}/skipped.csv",
    log:
        f"{LOGS}/optimal/{{name}}.log",
    localrule: True
