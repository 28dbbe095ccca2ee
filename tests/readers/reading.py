"""One small table, and the one way in which these tests reach the readers."""

import numpy as np
import pandas as pd
from project import ROOT

from kbpipe.config.data import Request, RowOptions
from kbpipe.readers.files import Place, pieces
from kbpipe.readers.rows import read_whole

INPUTS = ROOT / "tests" / "inputs"
X = np.random.default_rng(1).standard_normal((24, 3)).round(2)
FRAME = pd.DataFrame(X, columns=list("abc"))
BODY = FRAME.to_csv(index=False, header=False)
VALUES = np.array([[1.5, 20.25], [-0.5, 18.0], [2.25, 19.5], [0.75, 21.0], [3.0, 17.5]])
CLEAN = "x,y,kind\n" + "".join(f"{x},{y},a\n" for x, y in VALUES)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(data, kernel="rbf", **options):
    return read_whole(data, Request(kernel=kernel, **options))


def said(chunk):
    return " ".join(chunk.warnings)


def saved(folder, content, name="rows.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def in_pieces(path):
    tables = [table for table, _ in pieces(path, RowOptions(kernel="rbf"), 7, Place(), None)]
    return pd.concat((table.frame for table in tables), ignore_index=True)


def read_text(folder, content, **options):
    return read(saved(folder, content), **options)
