"""Every claim of the built-in studies, computed by the workflow."""

import pandas as pd
import pytest
from project import REFERENCE, Project

from kbpipe.results.tables import Results
from kbpipe.studies.beyond import claims as beyond

EXPECTED = pd.read_csv(REFERENCE / "verdicts.csv")


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    project = Project.fresh(tmp_path_factory.mktemp("judged") / "project")
    printed = project.configure(studies=list(EXPECTED.study.unique())).run("claims", cores=3)
    (project.results / "printed.txt").write_text(printed)
    return project.results


def test_each_claim_is_made_and_has_its_verdict(judged):
    claims = pd.read_csv(judged / "tables" / "claims.csv")
    pd.testing.assert_frame_equal(claims[EXPECTED.columns], EXPECTED)
    assert not claims.measured.str.contains(r"\bnan\b|\b0 of 0\b").any()


def test_the_run_ends_with_the_count_of_verdicts(judged):
    counts = EXPECTED.verdict.value_counts()
    assert (judged / "printed.txt").read_text().splitlines()[-2] == (
        f"{len(EXPECTED)} claims checked: {counts['reproduced']} confirmed, "
        f"{counts['reproduced with correction']} confirmed after a correction, "
        f"{counts['not reproduced']} statements of a source refuted."
    )


def test_a_check_without_cases_is_not_reproduced(judged):
    class WithoutShrunken(Results):
        def parts(self, entry, file="tables"):
            parts = super().parts(entry, file)
            if entry == "sharpness":
                parts["curves"] = parts["curves"].query("bound != 'shrunken'")
            return parts

    claims = beyond.claims(WithoutShrunken(judged.glob("cache/analyses/*/tables.parquet")))
    assert {claim.id: claim.verdict for claim in claims}["check_can_fail"] == "not reproduced"
