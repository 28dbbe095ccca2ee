"""What the report opens with, and how a verdict is worded."""

import pandas as pd
import pytest
from project import REFERENCE, ROOT

from kbpipe.pipeline.plan import Plan
from kbpipe.render.report import Headline, headline, report_page
from kbpipe.results.tables import Results, write_parts
from kbpipe.studies.verdicts import Claim, claims_table


@pytest.mark.parametrize(
    ("study", "claim", "own"),
    [("paper", "slip_cut", False), ("data", "ties", True), ("rkhs", "dimension_limits", True)],
)
def test_a_refuted_source_is_told_from_a_failure_of_kbpipe(study, claim, own, tmp_path):
    settings = Plan({"studies": [study]}, ROOT).task("report").settings
    settings["studies"][0] |= {"figures": {}, "tables": {}, "datasets": []}
    path = tmp_path / study / "claims.parquet"
    table = claims_table(study, [Claim(claim, "Section 1", "It is so", "off by 42", "0", False)])
    write_parts(path, {"claims": table}, {})
    opening, rest = report_page(Results([path]), settings).split("<nav>")
    assert "off by 42" in opening and ">not reproduced: " in rest
    assert ("kbpipe failed" in opening) == ('<td class="failed">' in rest) == own
    assert ("refutes" in opening) == ('<td class="refuted">' in rest) == (not own)


def test_the_studies_name_only_claims_that_exist():
    verdicts = pd.read_csv(REFERENCE / "verdicts.csv")
    for name, study in Plan({}, ROOT).all_studies.items():
        assert {*study.findings, *study.own_claims} <= set(verdicts.id[verdicts.study == name])


def test_an_experiments_headline_has_the_smallest_real_bound_at_the_largest_size():
    rows = [
        (10, 1, "chernoff", 0.01),
        (99, 2, "chernoff", 0.02),
        (99, 1, "theorem1", 0.03),
        (99, 1, "hoeffding", 0.04),
        (99, 1, "chernoff", 0.6),
        (99, 1, "relative", 0.5),
    ]
    curves = pd.DataFrame(rows, columns=["n", "i", "bound", "error_bound"])
    curves = curves.assign(true_eigenvalue=1.0, observed_error=0.2, miss_rate=0.0)
    assert headline(curves) == Headline(99, 1, 1.0, 0.2, "relative", 0.5, 0.0)
