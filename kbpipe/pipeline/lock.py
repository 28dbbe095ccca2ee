"""One run at a time in a results folder. Snakemake's own lock belongs to the working directory."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from kbpipe.base.errors import InputError


def hold_lock(folder: Path) -> None:
    """Until this process ends, however it ends."""
    # Some file systems have no locks. The receipts then still catch a second run's files.
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            fcntl.flock(
                os.open(folder / "lock", os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX | fcntl.LOCK_NB
            )
        except BlockingIOError:
            raise InputError(
                f"Directory cannot be locked: another run is writing to {folder.parent}. Wait for "
                "it, or choose another `results`."
            ) from None
