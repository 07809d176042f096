"""Clocks and gauges. Those that look at a process need Linux."""

import os
import re
import statistics
import time
from pathlib import Path


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def median_ms(action, times):
    return 1000 * statistics.median(seconds(action) for _ in range(times))


def cpu_seconds(pid):
    """Of a process and its descendants."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    own = (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(cpu_seconds, children))


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def wait_until_idle(pid, quiet_seconds=8):
    """Until a server has built its rollups and merged its parts."""
    while True:
        before = cpu_seconds(pid)
        time.sleep(quiet_seconds)
        if cpu_seconds(pid) - before < 0.1 * quiet_seconds:
            return
