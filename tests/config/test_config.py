import re

import pytest
import yaml
from project import ROOT, SINE, experiment

from kbpipe import error_bounds, make_kernel
from kbpipe.base.errors import InputError
from kbpipe.config.bounds import BOUND_NAMES
from kbpipe.config.data import Dataset
from kbpipe.config.data_kernels import DATA_KERNELS
from kbpipe.config.experiment import Experiment
from kbpipe.config.fields import validated
from kbpipe.config.kernels import KERNELS
from kbpipe.config.model import Config
from kbpipe.known.bounds.base import Direct, Truncated
from kbpipe.known.bounds.limits import BOUNDS
from kbpipe.pipeline.plan import Plan


def one(**keys):
    return {"experiments": [experiment(**keys)]}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"detla": 0.1}, "detla.*did you mean 'delta'"),
        ({"delta": 1}, "delta: .*between 0 and 1"),
        ({"delta": 0}, "delta: .*between 0 and 1"),
        ({"delta": "small"}, "delta: must be a number"),
        ({"delta": float("nan")}, "delta"),
        ({"seed": -1}, "seed"),
        ({"seed": True}, "seed"),
        ({"studies": ["papers"]}, "studies"),
        ({"results": "a{b}"}, "results"),
        (one(replicats=3), r"experiments\[0\].replicats: unknown key"),
        (one(kernel={"name": "sin"}), "kernel: unknown kernel 'sin'"),
        (one(kernel=SINE | {"trems": 3}), "trems"),
        (one(kernel=SINE | {"decay": "polynomial"}), "rate: .*summable"),
        (one(kernel=SINE | {"rate": 0}), "rate: .*summable"),
        (one(kernel=SINE | {"terms": None}), "terms: is required"),
        (one(kernel=SINE | {"terms": 10**6}), "terms: .*limit"),
        (one(kernel={"name": "sine", "values": [1, 2]}), "values: .*decreasing"),
        (one(name="../up"), "name: .*safe as a folder"),
        (one(name="paper.legendre"), "name: .*safe as a folder"),
        (one(name="a\n"), "name: .*safe as a folder"),
        (one(sizes=[]), "sizes"),
        (one(sizes=[10**12]), "sizes: .*limit"),
        (one(sizes=[30_000], solver="dense"), "sizes: .*limit"),
        (one(sizes=[10**9], shard_size=1), "limit"),
        (one(replicates=10**9), "replicates: .*limit"),
        (one(sizes=[1000], top=1000, replicates=10**5), "limit.*lower top"),
        (one(solver="cells"), "solver"),
        (one(bounds=["nope"]), r"bounds\[0\]: unknown bound"),
        (one(indices=[21]), "indices"),
        (one(r=0), r"\.r: "),
        (one(points="gird"), "points: .*did you mean 'grid'"),
        ({"experiments": [experiment("a"), experiment("A")]}, r"\[1\].name: 'A' is repeated"),
    ],
)
def test_bad_config_names_its_key(config, message):
    with pytest.raises(InputError, match=message):
        validated(Config, config)


def test_numbers_that_yaml_reads_as_text():
    text = "delta: 1e-8\nexperiments: [{name: 7, sizes: [1e3], kernel: {name: sine, values: 1e-2}}]"
    config = validated(Config, yaml.safe_load(text))
    [entry] = config.experiments
    assert (config.delta, entry.name, entry.sizes) == (1e-8, "7", [1000])
    assert entry.kernel["values"] == [0.01]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("delta: 2", "delta: must lie"),
        ("seed: 1\ndelta: 0.1\nseed: 2", "seed is given twice, on lines 1 and 3"),
    ],
    ids=["value", "repeated key"],
)
def test_snakemake_shows_one_message_and_starts_nothing(project, config, message):
    (project.folder / "mine.yaml").write_text(config)
    output = project.run(fails=True)
    assert re.match(f"Error in the config: .*{message}", output.strip().splitlines()[-1])
    assert "Traceback" not in output
    assert not project.results.exists()


def test_shipped_config_is_the_default():
    shipped = yaml.safe_load((ROOT / "config" / "config.yaml").read_text())
    assert shipped == Config().model_dump()


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/examples/*.yaml")), ids=lambda p: p.stem)
def test_examples_are_valid(path, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert len(Plan(yaml.safe_load(path.read_text()), ROOT).everything()) > 5


def test_every_key_and_name_is_documented():
    text = (ROOT / "config" / "README.md").read_text()
    models = [Config, Experiment, Dataset, *(entry.parameters for entry in DATA_KERNELS.values())]
    models += [entry.parameters for entry in KERNELS.values()]
    keys = {key for model in models for key in model.model_fields}
    names = {*KERNELS, *DATA_KERNELS, *BOUND_NAMES, *keys}
    assert {name for name in names if f"`{name}`" not in text} == set()


def test_each_bound_name_leads_to_its_own_record():
    assert (*BOUNDS, "best", "tail_sum") == BOUND_NAMES
    for name, bound in BOUNDS.items():
        assert isinstance(bound, Direct | Truncated)
        function = bound.terms if isinstance(bound, Truncated) else bound.limits
        assert function.__name__ == name


def test_more_replicates_keep_the_earlier_batches():
    few, many = (validated(Experiment, experiment(replicates=k)).batches(20) for k in (500, 2500))
    assert many[: len(few)] == few
    assert [start for start, _ in many[1:]] == [stop for _, stop in many[:-1]]


def test_code_files_are_found_from_the_home_folder(monkeypatch):
    monkeypatch.setenv("HOME", str(ROOT / "config" / "examples"))
    kernel, bound = "~/cosine_kernel.py", "~/normal_guess.py"
    dataset = {"name": "rows", "path": "kbpipe:penguins.csv", "kernel": kernel}
    plan = Plan(one(name="own", kernel=kernel, bounds=[bound]) | {"datasets": [dataset]}, ROOT)
    for task in (plan.task("bounds", "own"), plan.task("decompose", "rows")):
        assert [path.is_file() for path in task.sources] == [True, True]
    assert error_bounds(make_kernel(kernel), bound, n=100, indices=[1]).upper.item() > 1
