"""Load the experiments' plug-ins and count their populations, before any job starts."""

import json
import sys
from typing import Any

from kbpipe.base.errors import InputError
from kbpipe.base.limits import POPULATION_ROWS
from kbpipe.known.bounds.custom import find_bound
from kbpipe.known.kernels.load import load_kernel


def check(settings: dict[str, Any]) -> None:
    kernel = dict(settings["kernel"])
    if kernel.pop("name") == "population":
        from kbpipe.config.data import PopulationOptions  # these import pandas
        from kbpipe.empirical.setting import read_rows

        count = read_rows(kernel["path"], PopulationOptions(**kernel))[0].facts.n
        if count > POPULATION_ROWS:
            raise InputError(f"a population has at most {POPULATION_ROWS:,} rows, not {count:,}")
    else:
        spectrum = load_kernel(settings["kernel"]).spectrum
        if max(settings.get("indices") or [0]) > spectrum.known:
            raise InputError(f"indices: {spectrum.reach}")
    for bound in settings["bounds"]:
        find_bound(bound)


if __name__ == "__main__":
    for entry in json.load(sys.stdin):
        try:
            check(entry)
        except InputError as error:
            sys.exit(f"experiment {entry['name']}: {error}")
