"""The claims for the intervals from data."""

from collections.abc import Iterator

from kbpipe.io.results import Results
from kbpipe.studies.verdicts import Claim, coverage_claim, within


def claims(results: Results) -> Iterator[Claim]:
    cases = results.parts("data_coverage")["cases"]
    for centred, rows in cases.groupby("centred"):
        kind = "centred" if centred else "uncentred"
        claim = f"The guaranteed interval covers the {kind} spectrum of the penguins"
        yield coverage_claim(
            f"guaranteed_{kind}", "Section 9", claim, rows[rows.interval == "guaranteed"]
        )
        near = rows[rows.interval == "approximate"]
        delta = near.delta.iloc[0]
        yield within(
            f"approximate_{kind}",
            "Section 9",
            f"The approximate interval covers the {kind} spectrum at about its nominal level",
            "mean coverage of the top 20",
            1 - (near.misses / near.replicates).mean(),
            max(0.97 - delta, 0),
            min(1.03 - delta, 1),
        )
