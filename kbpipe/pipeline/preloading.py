"""One process imports the libraries, and each small job is a fork of it. Linux only.

Imports would otherwise take most of such a job's time. Jobs arrive from handover.py, on the socket
whose descriptor is the argument. The process ends when its stdin closes, as it does with Snakemake.
"""

import gc
import io
import json
import marshal
import os
import select
import shutil
import signal
import socket
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from kbpipe.base.paths import PACKAGE, from_portable
from kbpipe.pipeline.job import run_start

#: What jobs import within functions. All else comes with the modules of kbpipe that they need.
_LIBRARIES = ("pandas", "pyarrow.parquet", "scipy.linalg", "scipy.spatial.distance")


class Request(NamedTuple):
    settings_file: str
    script: str
    folder: str
    environment: dict[str, str]


def _own_modules() -> set[str]:
    return {name for name in sys.modules if name.startswith("kbpipe.")}


#: Those that every job's script loads.
_ALWAYS = _own_modules()


@cache
def _load_libraries() -> None:
    for name in _LIBRARIES:
        import_module(name)


@cache
def _load_drawing() -> None:
    """A first figure loads the backends, finds the fonts and builds the parser for formulas."""
    from kbpipe.render.style import column, themed

    with themed():
        figure, [axes] = column([1.0])
        axes.set_title("$preloaded$")  # no job may meet it in a cache, with this process's font
        for ending in ("pdf", "png"):
            figure.savefig(io.BytesIO(), format=ending)


def preload(request: Request) -> set[str] | None:
    """Gives the job's modules of kbpipe. None if a process of its own must judge their state."""
    planned = json.loads(Path(request.folder, request.settings_file).read_bytes())
    files = [from_portable(name) for name in planned["sources"]]
    files = [file for file in files if file.is_relative_to(PACKAGE) and file.suffix == ".py"]
    # What is held here may be an edit that has been undone since.
    if any(file.stat().st_ctime_ns > run_start() for file in files):
        return None
    parts = (file.relative_to(PACKAGE.parent).with_suffix("").parts for file in files)
    modules = {".".join(names).removesuffix(".__init__") for names in parts}
    _load_libraries()
    for name in sorted(modules):
        import_module(name)
    if "kbpipe.render.style" in modules:
        _load_drawing()
    gc.freeze()  # or a job's collector would touch, and so copy, every page
    return modules


def _forget_modules_but(kept: set[str]) -> None:
    """A receipt lists the modules that its job has loaded, so other jobs' must not show."""
    for name in sorted(_own_modules() - kept - _ALWAYS, reverse=True):
        del sys.modules[name]
        package, _, attribute = name.rpartition(".")
        vars(sys.modules[package]).pop(attribute, None)


def _become(request: Request, streams: list[int], modules: set[str]) -> None:
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.chdir(request.folder)
    os.environ.clear()
    os.environ.update(request.environment)
    sys.argv[:] = [request.script]
    sys.modules["numpy"].random.seed()  # a user's code may draw from the global generator
    _forget_modules_but(modules)


def _watch(job: int, link: socket.socket) -> None:
    """The job ends with its command, and the command learns how the job ended."""

    def end_with_command() -> None:
        with suppress(OSError):
            link.recv(1)
        os.kill(job, signal.SIGKILL)

    threading.Thread(target=end_with_command, daemon=True).start()
    ending = os.waitid(os.P_PID, job, os.WEXITED | os.WNOWAIT)  # its id stays taken
    assert ending is not None
    with suppress(OSError):
        link.sendall(b"%d" % (ending.si_status * (1 if ending.si_code == os.CLD_EXITED else -1)))
    os.waitpid(job, 0)
    os._exit(0)


def serve(listener: socket.socket) -> str | None:
    """Returns in each job's process, with its script, and at the end in this one, with None."""
    # They reach the whole process group. This process stays to tidy up, until Snakemake has gone.
    endings = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in endings}
    watchers: list[int] = []
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        link, streams, modules = listener.accept()[0], [], None
        with link:
            with suppress(Exception), link.makefile("rb") as stream:  # the plain command tells it
                streams = socket.recv_fds(link, 1, 3)[1]
                request = Request(*marshal.load(stream))
                modules = preload(request)
                link.sendall(b"+" * bool(modules))
            if modules and not (watcher := os.fork()):
                listener.close()
                if job := os.fork():
                    _watch(job, link)
                for number, handler in handlers.items():
                    signal.signal(number, handler)
                _become(request, streams, modules)
                return request.script
        if modules:
            watchers = [watcher, *(one for one in watchers if not os.waitpid(one, os.WNOHANG)[0])]
        for descriptor in streams:
            os.close(descriptor)
    shutil.rmtree(os.path.dirname(listener.getsockname()))
    listener.close()
    for watcher in watchers:
        os.waitpid(watcher, 0)
    return None


if __name__ == "__main__":
    if (script := serve(socket.socket(fileno=int(sys.argv[1])))) is None:
        os._exit(0)  # Snakemake waits, and unloading the libraries is slow
    import runpy

    runpy.run_path(script, run_name="__main__")
