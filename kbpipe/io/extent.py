"""How large a data file is, from its header alone. Planning needs that to cut it into shards."""

import codecs
from pathlib import Path

from kbpipe.config.fields import PARQUET_ENDINGS

TEXT_ENDINGS = (".csv", ".tsv", ".txt", ".dat")
_HEAD_BYTES = 1 << 20


def file_extent(path: str | Path) -> list[int] | None:
    """Its rows and its cells; for text, estimates. None where it can't be read in parts.

    A faulty file gives None too, and the job that reads it names the fault.
    """
    path = Path(path)
    try:
        if path.suffix.lower() in PARQUET_ENDINGS:
            return _of_parquet(path)
        if path.suffix.lower() == ".npy":
            return _of_array(path)
    except (OSError, ValueError):
        return None
    return _of_text(path) if path.suffix.lower() in TEXT_ENDINGS else None


def _of_parquet(path: Path) -> list[int]:
    import pyarrow.parquet as pq  # it brings NumPy, which most plans do without

    stored = pq.read_metadata(path)
    groups = map(stored.row_group, range(stored.num_row_groups))
    cells = sum(group.column(k).num_values for group in groups for k in range(group.num_columns))
    return [stored.num_rows, cells]


def _of_array(path: Path) -> list[int] | None:
    from numpy.lib.format import open_memmap

    array = open_memmap(path, mode="r")
    return [len(array), array.size] if array.ndim else None


def _of_text(path: Path) -> list[int] | None:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if b"\n" not in head or b"\0" in head or head.startswith((codecs.BOM_LE, codecs.BOM_BE)):
        return None  # a line break is not one byte here
    scale, lines = path.stat().st_size / len(head), head.count(b"\n")
    separators = max(head.count(mark) for mark in (b",", b";", b"\t", b"|", b" "))
    return [round(lines * scale), round((lines + separators) * scale)]
