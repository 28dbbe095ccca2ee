"""Where the package, its workflow and its data files are."""

from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
#: Holds the Snakefile. A wheel carries it inside the package; a checkout has it beside it.
HOME = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent


def snakefile() -> str:
    """The path of kbpipe's Snakefile, for the `module` statement of another workflow.

    Returns
    -------
    str
        An absolute path.

    Examples
    --------
    >>> Path(snakefile()).name
    'Snakefile'
    """
    return str(HOME / "Snakefile")


def located(path: str | Path) -> Path:
    """`kbpipe:NAME` is a data file that ships with the package, wherever that is installed."""
    text = str(path)
    shipped = PACKAGE / "data" / text.removeprefix("kbpipe:")
    return shipped if text.startswith("kbpipe:") else Path(text).expanduser()


@cache
def portable(path: Path) -> str:
    """A name for a file of kbpipe's that holds wherever it is installed. Others keep their path."""
    for mark, folder in (("<package>", PACKAGE), ("<workflow>", HOME / "workflow")):
        if path.is_relative_to(folder):
            return f"{mark}/{path.relative_to(folder)}"
    return str(path)


def from_portable(name: str) -> Path:
    mark, _, rest = name.partition("/")
    folder = {"<package>": PACKAGE, "<workflow>": HOME / "workflow"}.get(mark)
    return folder / rest if folder else Path(name)
