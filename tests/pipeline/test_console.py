"""The lines that a run closes with."""

from project import ROOT

from kbpipe.pipeline.console import warning_lines
from kbpipe.pipeline.plan import Plan


def test_a_warning_of_several_jobs_is_said_once(tmp_path):
    logs = [tmp_path / name for name in ("a", "b", "b again", "deleted")]
    for log in logs[:-1]:
        log.write_text(f"warning: {log.name[0]}: odd: very\nFutureWarning: a: old\nwrote it\n")
    assert warning_lines(Plan({}, ROOT), map(str, logs)) == ["Warnings:", "  a, b: odd: very"]
