"""Matrices with labels, under a count, and in PHYLIP's forms."""

import io

import numpy as np
import pandas as pd
import pytest
from reading import (
    INPUTS,
    X,
    read,
    read_text,
    said,
)
from scipy.spatial.distance import pdist, squareform
from truth import assert_relative

from kbpipe import InputError, estimate_spectrum

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")
GRAM = np.exp(-((X[:, None] - X) ** 2).sum(axis=2))
DISTANCES = squareform(pdist(X))


@pytest.mark.parametrize("labels", [None, np.arange(24) * 7 + 101, [f"s{k}" for k in range(24)]])
@pytest.mark.parametrize(
    "saving",
    [{}, {"index_label": "id"}, {"index_label": False}, {"index": False}, {"header": False}],
)
def test_a_labelled_matrix(tmp_path, labels, saving):
    content = pd.DataFrame(GRAM, labels, labels).to_csv(**saving)
    assert np.array_equal(read_text(tmp_path, content, kernel="precomputed").rows, GRAM)


def test_a_matrixs_labels_are_not_offered_as_a_column():
    prepared = read(INPUTS / "matrix_number_labels.csv", "precomputed")
    assert prepared.rows.shape == (24, 24) and not said(prepared)


@pytest.mark.parametrize("form", ["diagonal", "wrapped", "bare", "commas"])
def test_a_matrix_under_its_count(tmp_path, form):
    def line(k, row):
        cells = list(map(str, row[: k + 1] if form == "diagonal" else row))
        cells[9:10] = [f"\n  {cell}" if form == "wrapped" else cell for cell in cells[9:10]]
        return (", " if form == "commas" else " ").join([f"s{k}"] * (form != "bare") + cells)

    (path := tmp_path / "d.txt").write_text("\n".join(["  24", *map(line, range(24), DISTANCES)]))
    assert np.array_equal(read(path, "distances").rows, DISTANCES)


@pytest.mark.parametrize(("kernel", "matrix"), [("distances", DISTANCES), ("precomputed", X @ X.T)])
def test_a_triangle_without_labels_and_a_square_with_long_ones(tmp_path, kernel, matrix):
    triangle = [" ".join(map(str, row[: k + 1])) for k, row in enumerate(matrix)]
    square = ["\t".join([f"strain {k}", *map(str, row)]) for k, row in enumerate(matrix)]
    for lines in (triangle, square):
        (tmp_path / "m").write_text("\n".join(["24", *lines, "# the end"]))
        assert_relative(read(tmp_path / "m", kernel).rows, matrix, 1e-12)


def test_a_matrix_that_is_not_declared_or_does_not_fit_is_named(tmp_path):
    [warning] = estimate_spectrum(INPUTS / "labelled_distances.tsv", gamma=0.5).info["warnings"]
    assert "kernel to distances" in warning
    assert "kernel to precomputed" in said(read(np.exp(-DISTANCES)))
    with pytest.raises(InputError, match="kernel to distances"):
        read(INPUTS / "lower_triangle.dist")
    (tmp_path / "cut").write_text((INPUTS / "lower_triangle.dist").read_text()[:2000])
    with pytest.raises(InputError, match="PHYLIP"):
        read(tmp_path / "cut", "distances")


def test_an_oversized_matrix_is_refused_from_its_start(tmp_path):
    header = io.BytesIO()
    shape = {"descr": "<f8", "fortran_order": False, "shape": (20_001, 20_001)}
    np.lib.format.write_array_header_1_0(header, shape)
    (tmp_path / "big.npy").write_bytes(header.getvalue())
    for data in (tmp_path / "big.npy", np.broadcast_to(1.0, (20_001, 20_001))):
        with pytest.raises(InputError, match="at most 20,000 rows"):
            read(data, "precomputed")
    with pytest.raises(InputError, match="at most 20,000 rows"):
        read_text(tmp_path, ("1," * 20_000 + "1\n") * 2, kernel="precomputed")
