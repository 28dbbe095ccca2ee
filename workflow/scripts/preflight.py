"""Load the entries' plug-ins, count their rows and find their solvers, before any job starts."""

import json
import sys
from typing import Any

from kbpipe.base.errors import InputError
from kbpipe.base.limits import POPULATION_ROWS
from kbpipe.base.matrices import refuse_past_dense_limit
from kbpipe.base.plugins import blamed_on
from kbpipe.known.bounds.limits import find_bound
from kbpipe.known.kernels.load import load_kernel
from kbpipe.known.solvers import chosen_solver


def check_dataset(settings: dict[str, Any]) -> None:
    from kbpipe.config.data import Request  # these import pandas
    from kbpipe.empirical.sample import read_rows

    request = Request(
        **{key: value for key, value in settings.items() if key in Request.model_fields}
    )
    request.refuse_too_many(len(read_rows(settings["path"], request)[0].rows))


def check_experiment(settings: dict[str, Any]) -> None:
    kernel = dict(settings["kernel"])
    if kernel.pop("name") == "population":
        from kbpipe.config.data import PopulationOptions
        from kbpipe.empirical.sample import read_rows

        count = len(read_rows(kernel["path"], PopulationOptions(**kernel).request)[0].rows)
        if count > POPULATION_ROWS:
            raise InputError(f"a population has at most {POPULATION_ROWS:,} rows, not {count:,}")
    else:
        spectrum = (loaded := load_kernel(settings["kernel"])).spectrum
        if "n" in settings and chosen_solver(loaded, settings["solver"]) == "dense":
            with blamed_on("sizes: this kernel's series falls too slowly for another solver"):
                refuse_past_dense_limit(settings["n"])
        if max(settings.get("indices") or [0]) > spectrum.known:
            raise InputError(f"indices: {spectrum.reach}")
    for bound in settings["bounds"]:
        find_bound(bound)


if __name__ == "__main__":
    for entry in json.load(sys.stdin):
        try:
            (check_dataset if "path" in entry else check_experiment)(entry)
        except InputError as error:
            sys.exit(f"{entry['entry']}: {error}")
