"""`kbpipe init`: a config to start from."""

from pathlib import Path

from kbpipe.base.errors import InputError
from kbpipe.base.files import write_text
from kbpipe.base.paths import HOME


def main() -> int:
    path = Path("config", "config.yaml")
    if path.exists():
        raise InputError(f"{path} exists already; move it away to start afresh")
    write_text(path, (HOME / "config" / "examples" / "start.yaml").read_text("utf-8"))
    print(f"Wrote {path}. Edit it, then: kbpipe run --cores 2")
    print(f"Every key is described in {HOME / 'config' / 'README.md'}")
    return 0
