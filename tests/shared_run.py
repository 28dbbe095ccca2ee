"""One whole run, which the tests read or copy. Its names are as awkward as a user's can be."""

import shutil

import numpy as np
import pandas as pd
from project import ROOT, Project, dataset, experiment, put

FOLDER, RESULTS = "it's a projét", "my $(touch ran) résults"
DATA, BOUND = "it's $(touch ran) {a} 100%.csv", "_$x$ <script> 50%.py"
HEADERS = ['=1+1 "q"', "$(touch${IFS}ran)", "{wild}_a%b", "<script>x</script>", "$\\frac$ & é 漢"]

A = experiment("a", batch_size=2)
B = experiment("_b_c", kernel={"name": "indicator", "values": [2, 1, 1]}, bounds=[BOUND])
D = dataset("d", noise=0.5, by="y")
E = dataset("_e_f", path=DATA, kernel="own/k.py", columns=HEADERS[:-1], target=HEADERS[-1])
CONFIG = {"results": RESULTS, "experiments": [A, B], "datasets": [D, E]}

#: Each of these scripts gains code that reaches an empty module of the package in another way.
IMPORTS = {
    "bounds": "import importlib; importlib.import_module('kbpipe.by_name')",
    "gather": "def main(job, first=main):\n    import kbpipe.lazy\n    first(job)",
    "decompose": "def never():\n    import kbpipe.unused",
}


def finish(folder):
    """Returns what the run printed."""
    project = Project.fresh(folder)
    rows = np.random.default_rng(0).random((20, len(HEADERS)))
    pd.DataFrame(rows, columns=HEADERS).to_csv(folder / DATA, index=False)
    shutil.copy(ROOT / "config" / "examples" / "normal_guess.py", folder / BOUND)
    put(folder / "own" / "helper.py", "SCALE = 2")
    put(folder / "own" / "k.py", "import helper\ndef kernel(x, y): return helper.SCALE * x @ y.T")
    for module in ("by_name", "lazy", "unused"):
        (folder / "kbpipe" / f"{module}.py").touch()
    for stage, code in IMPORTS.items():
        script, last = folder / "workflow" / "scripts" / f"{stage}.py", "if __name__ =="
        script.write_text(script.read_text().replace(last, f"{code}\n{last}"))
    return project.configure(**CONFIG).run()
