"""The package's layers, and no circle of imports."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from project import ROOT

LAYERS = "base config readers results empirical known rkhs render api sklearn studies pipeline cli"
RANK = {layer: rank for rank, layer in enumerate(LAYERS.split())}
TREES = {p.relative_to(ROOT): ast.parse(p.read_text()) for p in ROOT.glob("kbpipe/**/*.py")}


def imported(path):
    """The dotted names that a file imports, also inside its functions."""
    for node in ast.walk(TREES[path]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), ".".join(path.parts[:-1]))
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_a_layer_imports_only_from_those_before_it():
    layer = {path: path.parts[1].removesuffix(".py") for path in TREES}
    inside = [path for path in TREES if not layer[path].startswith("__")]
    assert {layer[path] for path in inside} == set(RANK)
    upward = [
        f"{path}: {name}"
        for path in inside
        for name in imported(path)
        if name.startswith("kbpipe.")
        and RANK.get(name.split(".")[1], RANK["api"]) > RANK[layer[path]]  # else a public name
    ]
    assert upward == []


def test_no_modules_import_each_other():
    homes = {".".join(path.with_suffix("").parts): path for path in TREES}
    needs = {
        module: {home for name in imported(path) for home in (name, name.rpartition(".")[0])}
        & set(homes)
        for module, path in homes.items()
    }
    assert "kbpipe.empirical.fit" in needs["kbpipe.api.estimate"]
    TopologicalSorter(needs).prepare()  # it raises on a circle, and names it
