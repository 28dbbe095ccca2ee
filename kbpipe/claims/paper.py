"""The claims of Braun (2006)."""

from collections.abc import Iterator

from kbpipe.claims.paper_figures import figure_claims
from kbpipe.claims.paper_slips import slip_claims
from kbpipe.claims.paper_theorems import theorem_claims
from kbpipe.claims.verdicts import Claim
from kbpipe.results import Results


def claims(results: Results) -> Iterator[Claim]:
    yield from theorem_claims(results)
    yield from figure_claims(results)
    yield from slip_claims(results)
