"""What each result was made from, kept in records/ so that it travels with the folder."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from kbpipe.base.files import write_text
from kbpipe.pipeline.memo import content_digest


@dataclass(frozen=True)
class Receipt:
    #: A digest of the job's settings, its code, the user's files and the names of its inputs.
    order: str
    #: A digest of the result's own bytes.
    content: str
    #: The same for each input, by its path within the results.
    inputs: dict[str, str]
    #: And for each local Python file that a plug-in brought in.
    imported: dict[str, str]
    #: The versions of the numerical libraries.
    versions: dict[str, str]


class Receipts:
    """Those of one results folder. Results are named by their paths within it."""

    def __init__(self, results: str) -> None:
        self.results, self.folder = results, Path(results, "records")

    def path(self, name: str) -> Path:
        return Path(self.results, name)

    def claim(self, name: str) -> Path:
        """It exists from the start of this result's job until that job has succeeded."""
        return self.folder / f"{name}.claim"

    def name(self, path: str | Path) -> str:
        text, prefix = str(path), f"{self.results}/"
        return (
            text[len(prefix) :] if text.startswith(prefix) else os.path.relpath(text, self.results)
        )

    def read(self, name: str) -> Receipt | None:
        """None where there is none that this version understands."""
        try:
            with open(f"{self.folder}/{name}.json", "rb") as file:
                return Receipt(**json.load(file))
        except (OSError, ValueError, TypeError):
            return None

    def write(self, name: str, receipt: Receipt) -> None:
        write_text(self.folder / f"{name}.json", json.dumps(asdict(receipt)))

    def remove(self, name: str) -> None:
        """The result and its receipt, if the one is still what the other describes."""
        path, receipt = self.path(name), self.read(name)
        if receipt and path.is_file() and content_digest(path) == receipt.content:
            path.unlink()
            (self.folder / f"{name}.json").unlink()
