"""A folder of Parquet files through the workflow, at sizes up to 2·10⁷ rows."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import Row, figures
from benchmarks.runs import run
from kbpipe.api.known import make_kernel
from kbpipe.results.tables import read_result

_FILE_ROWS, _COLUMNS, _TOP = 1_000_000, 3, 20


def _row(folder: str, files: int, shard_size: int | None) -> Row:
    entry = {"name": "d", "path": "parts", "kernel": "rbf", "top": _TOP, "shard_size": shard_size}
    results = Path(folder, f"results{files}_{shard_size}")
    config = {"studies": [], "datasets": [entry], "results": str(results)}
    seconds = run(folder, config, f"{results}/datasets/d/summary.parquet", cores=2)
    logs = "".join(log.read_text() for log in results.glob("logs/**/*.log"))
    costs = np.array(re.findall(r"in ([\d.]+) s, with a peak of (\d+) MB", logs), dtype=float)
    table = read_result(results / "datasets" / "d" / "spectrum.parquet")
    truth = make_kernel("gaussian", gamma=1 / _COLUMNS, dim=_COLUMNS).true_eigenvalues(_TOP)
    details = table.attrs["info"]["solver_details"]
    return {
        "rows": files * _FILE_ROWS,
        "shards": details.get("shards", 0),
        "passes": details["passes"],
        "seconds": figures(seconds),
        "seconds_a_million": figures(seconds / files),
        "largest_job_MB": costs[:, 1].max(),
        "stated_error": figures((table.numerical_error / table.eigenvalue).max(), 2),
        "guaranteed_width": figures(((table.upper - table.lower) / truth).max(), 2),
        "guaranteed_cover": int(((table.lower <= truth) & (truth <= table.upper)).sum()),
        "approx_width": figures(((table.approx_upper - table.approx_lower) / truth).max(), 2),
        "approx_cover": int(((table.approx_lower <= truth) & (truth <= table.approx_upper)).sum()),
    }


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "parts").mkdir()
        for files in range(1, 21):
            values = np.random.default_rng(files).standard_normal((_FILE_ROWS, _COLUMNS))
            pd.DataFrame(values).add_prefix("x").to_parquet(f"{folder}/parts/{files}.parquet")
            if files == 2:
                yield _row(folder, files, 0)
                yield _row(folder, files, _FILE_ROWS)
            if files == 20:
                yield _row(folder, files, None)
