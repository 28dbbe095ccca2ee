"""What the workflow itself costs."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Row, figures
from benchmarks.runs import run


def rows() -> Iterator[Row]:
    sine = {"name": "sine", "decay": "exponential", "rate": 1, "terms": 100}
    entry = {"kernel": sine, "sizes": [200], "replicates": 10_000}
    sweep = {"studies": [], "experiments": [{"name": f"e{k}", **entry} for k in range(20)]}
    with tempfile.TemporaryDirectory() as folder:
        times, studies = {}, []
        for study in ("paper", "beyond", "data", "forecasts", "rkhs"):
            studies.append(study)
            times[f"adding the study {study}"] = run(folder, {"studies": studies})
        times["the default run"] = run(folder, {"results": "all"})
        # A rule without any input would run, and so take longer.
        Path(folder, "empty.smk").write_text('rule all:\n    input: "empty.smk"\n')
        pairs = [
            (run(folder, {"results": "all"}), run(folder, {}, workflow="empty.smk"))
            for _ in range(7)
        ]
        times["the default run, with nothing to do"], empty = map(min, zip(*pairs, strict=True))
        times["an empty Snakefile"] = empty
        times["planning 20 × 10,000 replicates"] = run(folder, sweep, "--dry-run")
    for work, seconds in times.items():
        yield {"work": work, "seconds": figures(seconds), "over_empty": figures(seconds / empty)}
