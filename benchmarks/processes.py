"""Whole processes, timed from launch to exit, with their peak memory."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

# A child's peak memory would count this process's, were it forked from here.
_LAUNCHER = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(os.waitstatus_to_exitcode(status), usage.ru_maxrss)
"""


class Run(NamedTuple):
    """`megabytes` is the peak of the largest process."""

    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def python(*arguments, allowed=(0,), **environment):
    line = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    started = time.perf_counter()
    done = subprocess.run(line, capture_output=True, env=os.environ | environment, check=True)
    spent, (code, peak) = time.perf_counter() - started, map(int, done.stdout.split())
    assert code in allowed, arguments
    return Run(spent, peak / 1024)


def command(*arguments, **more):
    return python("-m", "segmeter", *arguments, **more)


def cold(code):
    """Library code in a new interpreter, its imports included."""
    return python("-c", f"import segmeter; {code}")
