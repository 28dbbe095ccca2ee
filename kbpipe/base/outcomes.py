"""What a stored verdict means to a reader, which depends on whose claim it was."""

from collections.abc import Iterable
from enum import Enum


class Outcome(Enum):
    """Each value is the words for one such claim and for several."""

    CONFIRMED = "confirmed", "confirmed"
    CORRECTED = "confirmed after a correction", "confirmed after a correction"
    REFUTED = "statement of a source refuted", "statements of a source refuted"
    FAILED = "claim of kbpipe's own FAILED", "claims of kbpipe's own FAILED"

    @classmethod
    def of(cls, verdict: str, claim: str, source: str | None, own_claims: list[str]) -> "Outcome":
        """`source` and `own_claims` are the keys of the claim's study."""
        is_kbpipes = source is None or claim in own_claims
        return {
            "reproduced": cls.CONFIRMED,
            "reproduced with correction": cls.CORRECTED,
            "not reproduced": cls.FAILED if is_kbpipes else cls.REFUTED,
        }[verdict]


def tally(outcomes: Iterable[Outcome]) -> str:
    """Such as "7 confirmed, 1 statement of a source refuted"."""
    every = list(outcomes)
    counts = {outcome: every.count(outcome) for outcome in Outcome if outcome in every}
    return ", ".join(f"{count} {outcome.value[count > 1]}" for outcome, count in counts.items())
