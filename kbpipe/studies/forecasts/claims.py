"""The claims for the forecasts."""

from collections.abc import Iterator

import numpy as np

from kbpipe.results.tables import Results
from kbpipe.studies.verdicts import FALSE_ALARM, Claim, at_most, covers

_SOURCE = "docs/forecasts.md"
#: The miss rate allowed to approximate 95% ends.
_ALLOWED = 0.1


def claims(results: Results) -> Iterator[Claim]:
    parts = results.parts("forecast_trials")
    errors, sums = parts["forecast_errors"], parts["sums"]
    yield at_most(
        "vendi_ahead",
        _SOURCE,
        "A sample forecasts the Vendi score of ten times its rows to within 10%",
        f"median error, where the sample's own score has {errors.own_score.median():.2f}",
        errors.forecast.median(),
        0.1,
    )
    population = sums[np.isinf(sums.rows)]
    yield at_most(
        "population",
        _SOURCE,
        "With up to 2.5 columns for each row, it gives the population's Vendi score and RankMe",
        "median error",
        abs(population.estimate / population.truth - 1).median(skipna=False),
        0.05,
    )
    ahead = sums[sums.rows >= sums.rows[np.isfinite(sums.rows)].max()]
    missed = ~ahead.truth.between(ahead.lower * (1 - 1e-12), ahead.upper * (1 + 1e-12))
    # The cases of one sample may miss together, so each kind of case is tested by itself.
    cases = missed.groupby([ahead.rows, ahead.quantity]).agg(misses="sum", replicates="size")
    yield Claim(
        "ends",
        _SOURCE,
        "The approximate ends of those forecasts hold the truth at least 90% of the time",
        f"{missed.sum()} misses in {len(missed)} forecasts",
        f"no miss rate significantly above {_ALLOWED:.0%} (binomial test, {FALSE_ALARM:.1%})",
        covers(cases.assign(delta=_ALLOWED)),
    )
    yield at_most(
        "estimates",
        _SOURCE,
        "The estimates of the top 50 eigenvalues have at most half the error of the sample's own",
        "median ratio of the errors",
        (errors.estimates / errors.eigenvalues).median(),
        0.5,
    )
    yield at_most(
        "exponent",
        _SOURCE,
        "Their exponent from i = 5 to 50 is right to within 0.1",
        "median error",
        parts["eigenvalues"].exponent_error.abs().median(),
        0.1,
    )
    ratios = parts["contrasts"]
    yield at_most(
        "common_size",
        "docs/contrast.md",
        "At a common size, 200 and 600 rows of one population have nearly the same Vendi score",
        f"median distance of the ratio from 1, which is {ratios.of_values.median() - 1:.2f} at "
        "their own sizes",
        abs(ratios.ratio - 1).median(skipna=False),
        0.1,
    )
