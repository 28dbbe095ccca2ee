"""The claims of Braun (2006)."""

from collections.abc import Iterator

from kbpipe.results.tables import Results
from kbpipe.studies.paper.figure_claims import figure_claims
from kbpipe.studies.paper.slip_claims import slip_claims
from kbpipe.studies.paper.theorem_claims import theorem_claims
from kbpipe.studies.verdicts import Claim


def claims(results: Results) -> Iterator[Claim]:
    yield from theorem_claims(results)
    yield from figure_claims(results)
    yield from slip_claims(results)
