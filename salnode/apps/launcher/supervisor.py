"""Starts programs, labels their logs, restarts those that crash, and stops them all."""

import contextlib
import json
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from typing import IO, NamedTuple

from salnode.apps.launcher import child
from salnode.system import stopping
from salnode.system.children import describe_exit

FIRST_WAIT_S = 0.5
LONGEST_WAIT_S = 30.0
STEADY_S = 10.0
"""A program that ran this long before it crashed starts again from the first wait."""
STOP_S = 1.5
DRAIN_S = 1.0
_POLL_S = 0.05


class Program(NamedTuple):
    """A salnode command. `arguments` start with its name."""

    label: str
    arguments: list[str]


def next_wait(last_wait_s: float, ran_s: float) -> float:
    """How long to wait before restarting: twice as long as the last time, unless the program had run steadily."""
    return FIRST_WAIT_S if ran_s >= STEADY_S else min(max(2 * last_wait_s, FIRST_WAIT_S), LONGEST_WAIT_S)


class Supervisor:
    """A program that comes to its own end is left so. One that fails, or that someone else stops, is restarted."""

    def __init__(self, programs: Sequence[Program], restart: bool = True) -> None:
        self._programs = programs
        self._restart = restart
        self._width = max(len(program.label) for program in programs)
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._outcomes: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._starting = threading.Lock()

    def run(self) -> bool:
        """Until interrupted, or all have finished (true), or one has failed and may not restart (false)."""
        threads = [threading.Thread(target=self._supervise, args=(program,), daemon=True) for program in self._programs]
        stop, finished = stopping.defer(), 0
        try:
            for thread in threads:
                thread.start()
            while finished < len(threads) and not stop.is_set():
                with contextlib.suppress(queue.Empty):
                    if not self._outcomes.get(timeout=_POLL_S):
                        return stop.is_set()
                    finished += 1
            return True
        finally:
            self._stop(threads)

    def _supervise(self, program: Program) -> None:
        wait_s = 0.0
        while not self._stopping.wait(wait_s):
            began = time.monotonic()
            try:
                status = self._run_once(program)
                failure = "" if status == child.FINISHED else describe_exit(status)
            except OSError as error:
                failure = f"could not start: {error}"
            if self._stopping.is_set():
                return
            if not (failure and self._restart):
                self._log(program, failure or "finished")
                self._outcomes.put(not failure)
                return
            wait_s = next_wait(wait_s, time.monotonic() - began)
            self._log(program, f"{failure}; restarting in {wait_s:g} s")

    def _run_once(self, program: Program) -> int:
        """Run it to its end, and give its exit status."""
        with self._starting:
            if self._stopping.is_set():
                return 0
            process = self._processes[program.label] = subprocess.Popen(
                [sys.executable, "-u", "-X", "utf8", child.__file__, program.arguments[0]],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # Ctrl-C is for the launcher alone
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same, on Windows
            )
            assert process.stdin
            with contextlib.suppress(OSError):  # it has ended already
                process.stdin.write(json.dumps([program.arguments[1:], sys.path]).encode() + b"\n")
                process.stdin.flush()
        self._log(program, f"started as process {process.pid}")
        relay = threading.Thread(target=self._relay, args=(program, process.stdout), daemon=True)
        relay.start()
        process.wait()
        _close_input(process)
        relay.join(DRAIN_S)  # a browser that it opened may hold the pipe for much longer
        return process.wait()

    def _relay(self, program: Program, output: IO[bytes]) -> None:
        with output:
            for line in output:
                self._log(program, line.decode(errors="replace").rstrip())

    def _stop(self, threads: Sequence[threading.Thread]) -> None:
        with self._starting:
            self._stopping.set()
        for process in self._processes.values():
            _close_input(process)
        deadline = time.monotonic() + STOP_S
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(0, deadline - time.monotonic()))
        for process in self._processes.values():
            process.kill()
            process.wait()

    def _log(self, program: Program, text: str) -> None:
        with contextlib.suppress(OSError):  # a closed log is no reason to stop supervising
            sys.stderr.write(f"{program.label:<{self._width}} | {text}\n")


def _close_input(process: subprocess.Popen[bytes]) -> None:
    """This asks a program to stop. `terminate` would kill it outright on Windows."""
    assert process.stdin
    with contextlib.suppress(OSError):
        process.stdin.close()
