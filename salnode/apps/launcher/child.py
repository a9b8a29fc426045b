"""The script that each launched process runs: one salnode command that cannot outlive its launcher.

The command's arguments come on standard input, which keeps passwords and tokens out of the process list. That pipe
closes however the launcher ends, even by `kill -9`, and the command then ends too.
"""

import json
import runpy
import sys

FINISHED = 100
"""The exit status of a command that came to its own end. One that a signal stops has 0, as it has anywhere."""


if __name__ == "__main__":
    sys.argv[2:], sys.path[:] = json.loads(sys.stdin.readline())
    from salnode.system import stopping  # found on the launcher's path
    from salnode.system.children import end_with_parent

    end_with_parent()
    try:
        runpy.run_module("salnode", run_name="__main__")
    except SystemExit as ending:
        sys.exit(ending.code or (0 if stopping.requested.is_set() else FINISHED))
