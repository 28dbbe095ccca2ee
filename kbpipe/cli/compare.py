"""`kbpipe compare`: whether two result folders agree."""

from pathlib import Path

from kbpipe.base.errors import InputError
from kbpipe.results.compare import differences, result_files


def main(first: str, second: str) -> int:
    for folder in (first, second):
        if not result_files(Path(folder)):
            raise InputError(f"{folder} is not a results folder: it has no results")
    found = list(differences(Path(first), Path(second)))
    print("\n".join(found) or f"{first} and {second} agree within their numerical errors.")
    return int(bool(found))
