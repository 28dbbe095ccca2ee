"""The workflow's rules as a Mermaid diagram. Run this file to print it for docs/architecture.md."""

import re
import tempfile
from pathlib import Path

from project import Project, dataset, experiment


def diagram():
    with tempfile.TemporaryDirectory() as folder:
        sharded = experiment(sizes=[20, 40], shard_size=20)
        project = Project.fresh(Path(folder, "project"))
        datasets = [dataset(by="y"), dataset("e", target="y", sweep={"top": [1]})]
        datasets.append(dataset("f", shard_size=20))
        swept = experiment("b", sweep={"top": [1]})
        project.configure(studies=["paper"], experiments=[sharded, swept], datasets=datasets)
        graph = project.run("--rulegraph", "dot")
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}
    lines = [f"    {a} --> {b}\n" for a, b in sorted(edges) if b != "all"]
    return f"```mermaid\nflowchart LR\n{''.join(lines)}```\n"


if __name__ == "__main__":
    print(diagram())
