"""Whether a job's results were made from today's settings, code, user's files and inputs."""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from kbpipe.base.paths import from_portable
from kbpipe.pipeline.memo import Memo, content_digest
from kbpipe.pipeline.ownership import Ownership
from kbpipe.pipeline.plan import Plan
from kbpipe.pipeline.receipts import Receipt


class Audit:
    """`pinned` has the libraries' versions where the jobs run in an environment of their own."""

    def __init__(
        self, plan: Plan, memo: Memo, pinned: dict[str, str] | None, is_dry_run: Callable[[], bool]
    ) -> None:
        self._results, self._memo, self._pinned = plan.results, memo, pinned
        self._receipt = cache(plan.receipts.read)
        self._compare_version = cache(self._say_if_other)
        self.ownership = Ownership(plan.receipts, self._content, plan.users_files(), is_dry_run)

    def is_current(self, order: str, outputs: Sequence[str]) -> bool:
        """A deleted result can be current: Snakemake makes it again only if it is needed."""
        for name in outputs:
            receipt = self._receipt(name)
            if receipt is None or receipt.order != order or not self._agrees(name, receipt):
                return False
            for library, used in receipt.versions.items():
                self._compare_version(library, used)
        return True

    def forget(self) -> None:
        """For jobs that are planned in the middle of a run, after others have written receipts."""
        self._receipt.cache_clear()

    def _content(self, path: str) -> str | None:
        try:
            return str(self._memo.of(path, content_digest))
        except OSError:
            return None

    def _last_made(self, name: str) -> str | None:
        """An input's own job answers for its bytes."""
        receipt = self._receipt(name)
        return receipt.content if receipt else self._content(f"{self._results}/{name}")

    def _agrees(self, name: str, receipt: Receipt) -> bool:
        imported = receipt.imported.items()
        return (
            self._content(f"{self._results}/{name}") in (None, receipt.content)
            and all(self._last_made(source) == seen for source, seen in receipt.inputs.items())
            and all(self._content(str(from_portable(file))) == seen for file, seen in imported)
        )

    def _say_if_other(self, library: str, used: str) -> None:
        try:
            present = version(library) if self._pinned is None else self._pinned.get(library, used)
        except PackageNotFoundError:
            return
        if present != used:
            print(
                f"Note: some results in {self._results} were made with {library} {used}, and this "
                f"run has {present}. They are kept; --forceall makes them again.",
                file=sys.stderr,
            )
