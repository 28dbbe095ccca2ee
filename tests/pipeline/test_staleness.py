"""Which files in a results folder may be replaced."""

import json
from pathlib import Path

import pytest
from project import dataset, plan_of, put

from kbpipe import InputError
from kbpipe.base.files import content_digest
from kbpipe.cli.main import main
from kbpipe.pipeline.provenance import FileCache, Receipt
from kbpipe.pipeline.staleness import Audit

TABLE = "datasets/d/table.csv"


def clear(plan, name, dry=False):
    Audit(plan, FileCache(), None, lambda: dry).ownership.clear_the_way(
        [name], "logs/job.log", True
    )


def sign(plan, name):
    plan.receipts.write(name, Receipt("", content_digest(plan.receipts.path(name)), {}, {}, {}))


@pytest.mark.parametrize("name", ["answers.csv", "scores.parquet"])
def test_an_input_is_never_replaced_even_if_kbpipe_made_it(here, name):
    path = put(f"results/datasets/d/{name}", "x\n1\n2\n")
    plan = plan_of(dataset(path=str(path.absolute())))
    sign(plan, f"datasets/d/{name}")
    with pytest.raises(InputError, match="is an input"):
        clear(plan, f"datasets/d/{name}")
    assert not Audit(plan, FileCache(), None, bool).ownership.may_delete(f"datasets/d/{name}")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.symlink_to(Path("rows.csv").absolute()), "is a link"),
        (Path.mkdir, "not made by kbpipe"),
        (lambda path: path.parent.rmdir() or path.parent.touch(), "in the way of a folder"),
    ],
)
def test_whatever_else_is_in_the_way_is_refused(here, make, message):
    Path("results/datasets/d").mkdir(parents=True)
    make(Path("results", TABLE))
    with pytest.raises(InputError, match=message):
        clear(plan_of(), TABLE)


def test_a_stray_file_of_the_command_line_vouches_for_no_other(here):
    assert main(["spectrum", "rows.csv", "--output", "results/datasets/e/spectrum.parquet"]) == 0
    for name in (TABLE, "cache/landmarks/d.parquet", "datasets/e/spectrum.parquet"):
        if not Path("results", name).exists():
            put(f"results/{name}")
        with pytest.raises(InputError, match="not made by kbpipe"):
            clear(plan_of(), name)


def test_an_edited_result_and_a_foreign_log_are_copied_first(here):
    plan, path = plan_of(), put(f"results/{TABLE}", "as made")
    sign(plan, TABLE)
    clear(plan, TABLE)
    put("results/logs/job.log")
    path.write_text("edited")
    clear(plan, TABLE, dry=True)
    plan.receipts.remove(TABLE)
    assert path.exists() and not Path("results/set_aside").exists()
    for text in ("edited", "edited", "edited again"):
        path.write_text(text)
        clear(plan, TABLE)
    kept = {copy.name: copy.read_text() for copy in Path("results/set_aside").rglob("*.*")}
    assert kept == {
        "table.csv": "edited",
        "table.2.csv": "edited again",
        "job.log": "the user's own",
    }


def test_a_receipt_of_an_earlier_release_vouches_for_its_result(here):
    stored = {"order": "0", "content": content_digest(put(f"results/{TABLE}", "as made"))}
    stored |= {"inputs": {}, "imported": {}, "versions": {}}
    put(f"results/records/{TABLE}.json", json.dumps(stored))
    clear(plan_of(), TABLE)
    assert not Path("results/set_aside").exists()
