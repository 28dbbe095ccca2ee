"""Where the Snakefile, the rules and the profiles are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
#: A wheel carries them inside the package; a checkout has them beside it.
HOME = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent


def snakefile() -> str:
    """The path of kbpipe's Snakefile, for the `module` statement of another workflow."""
    return str(HOME / "Snakefile")
