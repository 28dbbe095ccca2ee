"""One job as the Snakefile sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

FIGURE_FORMATS = ("pdf", "png")
TABLE_FORMATS = ("csv", "md", "tex")


@dataclass(frozen=True)
class Task:
    #: The file in workflow/scripts, without its ending.
    script: str
    #: All that the script is told. A change here reruns the job, so it holds only what is used.
    settings: dict[str, Any]
    #: What the script loads by name, beyond its imports: modules, templates and users' files.
    sources: Sequence[Path] = ()
    #: Estimates for one attempt, without the interpreter and its imports.
    megabytes: float = 100
    seconds: float = 5
    threads: int = 1
    #: Jobs that share a submission on a cluster. They fail together too.
    group: str | None = None
    #: What only other settings make in the entry's folder, by the path within the results.
    obsolete: Sequence[str] = ()


class Part(NamedTuple):
    """The replicates first…stop of size n, and of each the rows start…end."""

    n: int
    first: int
    stop: int
    start: int
    end: int

    def __str__(self) -> str:
        rows = "" if self.end - self.start == self.n else f"_rows{self.start}-{self.end}"
        return f"n{self.n}_replicates{self.first}-{self.stop}{rows}"

    @classmethod
    def parse(cls, text: str) -> "Part":
        n, *ranges = text.removeprefix("n").replace("replicates", "").replace("rows", "").split("_")
        bounds = [int(number) for span in ranges for number in span.split("-")]
        first, stop, start, end = [*bounds, 0, int(n)][:4]
        return cls(int(n), first, stop, start, end)
