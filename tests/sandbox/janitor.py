"""Run as a script: once stdin closes, kill this process group and remove the directory given.

The owner holds the other end of stdin, so this also happens when it is killed outright.
"""

import contextlib
import os
import shutil
import signal
import sys
import time


def main(directory):
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    if sys.stdin.buffer.read() == b"done":
        return
    group = os.getpgrp()
    if os.fork():
        return
    os.setsid()  # Leave the group in order to outlive it.
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
    for _ in range(3):  # A dying program may still write a file.
        time.sleep(0.1)
        shutil.rmtree(directory, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
