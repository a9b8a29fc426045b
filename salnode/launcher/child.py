"""The script that each launched process runs: one salnode command that cannot outlive its launcher.

The command's arguments come on standard input, which keeps passwords and tokens out of the process list. That pipe
closes however the launcher ends, even by `kill -9`, and the command then ends too.
"""

import json
import os
import runpy
import signal
import sys
import threading
import time

GRACE_S = 1.5


def end_with_launcher() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_S)
    os._exit(1)


if __name__ == "__main__":
    sys.argv[2:], sys.path[:] = json.loads(sys.stdin.readline())
    threading.Thread(target=end_with_launcher, daemon=True).start()
    runpy.run_module("salnode", run_name="__main__")
