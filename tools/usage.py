"""What a process and its children use."""

import psutil


def cpu_seconds(process: psutil.Process) -> float:
    return sum(sum(one.cpu_times()[:2]) for one in (process, *process.children()))


def resident_mb(process: psutil.Process) -> float:
    """Libraries count once for each process that has them, although they are shared."""
    return sum(one.memory_info().rss for one in (process, *process.children())) / 1e6


def own_mb(process: psutil.Process) -> float:
    """Without the pages of files, which the system drops and reads again as it likes."""
    return resident_mb(process) - sum(one.memory_info().shared for one in (process, *process.children())) / 1e6
