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


def test_what_a_module_loads_at_once_is_in_plain_import_statements():
    """A preloaded job finds its modules loaded, so its receipt could not list any others."""

    def hidden(node, in_plain_sight):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            return False
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            return False
        if isinstance(node, ast.Import | ast.ImportFrom):
            return "kbpipe" in ast.unparse(node) and not in_plain_sight
        if isinstance(node, ast.Call) and "import_module" in ast.unparse(node.func):
            return True
        return any(hidden(child, False) for child in ast.iter_child_nodes(node))

    assert hidden(ast.parse("if True: import kbpipe.base").body[0], True)
    assert [path for path in TREES if any(hidden(node, True) for node in TREES[path].body)] == []
