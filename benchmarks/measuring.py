"""Timing two things in turn, so that both meet the same machine."""

import functools
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import worker

from skerry.frameworks import client
from skerry.frameworks.catalogue import EXTRAS

PROGRAMS = Path(sys.executable).parent


class Sample(NamedTuple):
    seconds: float
    peak_bytes: float = 0.0


@functools.cache
def _process(tool):
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def warm(tool, path, pipeline=""):
    """A measurement of one call in the warm process of `tool`: for a framework, Skerry's worker."""

    def measure():
        request = tool, str(path), pipeline
        if tool in EXTRAS:
            return Sample(client.ask(EXTRAS[tool], "worker:measure", *request, task="measure"))
        return Sample(_process(tool).submit(worker.measure, *request).result())

    return measure


def whole(*line):
    """A measurement of a whole command, with its peak memory."""

    def measure():
        start = time.perf_counter()
        process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"failed: {' '.join(map(str, line))}")
        return Sample(
            seconds, peak_bytes=usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        )

    return measure


def timed(action, prepare, clock=time.perf_counter):
    """A measurement of `action` in this process, on what `prepare` makes anew for each round."""

    def measure():
        subject = prepare()
        start = clock()
        action(subject)
        return Sample(clock() - start)

    return measure


def medians(*measurements, rounds):
    """The median of each measurement over `rounds`, after one round to warm up."""
    return _summaries(statistics.median, measurements, rounds)


def best(*measurements, rounds):
    """The least of each measurement over `rounds`, after one round to warm up."""
    return _summaries(min, measurements, rounds)


def _summaries(summarize, measurements, rounds):
    samples = [[measure() for measure in measurements] for _ in range(rounds + 1)][1:]
    return [
        Sample(*map(summarize, zip(*column, strict=True))) for column in zip(*samples, strict=True)
    ]
