"""Fixtures for every test."""

import os
from contextlib import ExitStack

import pytest

from tests.support.processes import NodeProcess, Process


@pytest.fixture
def closing():
    """`closing(thing)` enters a context manager until the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def start(closing):
    """`start("camera", ...)` runs a command in the background until the test ends."""
    return lambda *arguments, **options: closing(Process(*arguments, **options))


@pytest.fixture
def start_node(closing):
    """`start_node(*flags, input=None, output=None)` gives a ready node, on free ports unless told."""
    return lambda *arguments, **options: closing(NodeProcess(*arguments, **options)).wait_ready()


def pytest_sessionfinish(session):
    """Where every outside program is installed, as in CI, a skipped test is a failure."""
    if os.environ.get("SALNODE_NO_SKIPS") and session.config.pluginmanager.get_plugin("terminalreporter").stats.get(
        "skipped"
    ):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
