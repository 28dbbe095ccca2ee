"""A job's command while a preloading process runs: it hands the job over, and ends as that does.

Its arguments are that process's socket, the job's settings file, and the job's plain command, which
runs instead wherever the job is not taken. It imports next to nothing, so that it starts at once.
"""

import marshal
import os
import select
import socket
import sys

_SECONDS_TO_CLEAN_UP = 5


def exit_code(address: str, settings: str, script: str) -> int | None:
    """None if the job was not taken. A negative code is the signal that ended it."""
    # The libraries were loaded for one thread, and read that number only once.
    if os.environ.get("OMP_NUM_THREADS") != "1":
        return None
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rwb") as stream:
        try:
            link.connect(address)
            socket.send_fds(link, [b"+"], [0, 1, 2])
            link.sendall(marshal.dumps((settings, script, os.getcwd(), dict(os.environ))))
            if not stream.read(1):
                return None
        except OSError:
            return None
        try:
            return int(stream.read() or -9)
        except KeyboardInterrupt:  # it reached the job too, which ends for good with this link
            select.select([link], [], [], _SECONDS_TO_CLEAN_UP)
            raise


if __name__ == "__main__":
    address, settings, *command = sys.argv[1:]
    try:
        code = exit_code(address, settings, command[-1])
    except KeyboardInterrupt:
        code = -2
    if code is None:
        os.execvp(command[0], command)
    sys.exit(code if code >= 0 else 128 - code)  # as a shell reports a signal
