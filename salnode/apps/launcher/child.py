"""The script that each launched process runs: one salnode command that cannot outlive its launcher.

The command's arguments come on standard input, which keeps passwords and tokens out of the process list. That pipe
closes however the launcher ends, even by `kill -9`, and the command then ends too.
"""

import json
import runpy
import sys

GRACE_S = 1.5


if __name__ == "__main__":
    sys.argv[2:], sys.path[:] = json.loads(sys.stdin.readline())
    from salnode.system.children import end_with_parent  # found on the launcher's path

    end_with_parent(grace_s=GRACE_S)
    runpy.run_module("salnode", run_name="__main__")
