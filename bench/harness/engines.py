"""An engine in a process of its own."""

import multiprocessing
import os
import re
import time
from concurrent.futures import Future, ProcessPoolExecutor, wait
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from zoo.agreement import Outputs

from harness.loaders import LOADERS, Loader
from harness.selection import BY_NAME
from harness.workloads import Request, Run, Workload


class Worker:
    """The side of an Engine that lives in its process."""

    loader: Loader
    module: Any
    workload: Workload
    requests: list[Request]
    run: Run

    def prepare(self, engine: str, workload: str) -> int:
        self.loader = LOADERS[engine]
        self.module = import_module(self.loader.module)
        self.workload = BY_NAME[workload]
        return os.getpid()

    def draw(self, seed: int, count: int) -> None:
        random = np.random.default_rng(seed)
        self.requests = [self.workload.draw(random) for _ in range(count)]

    def load(self, path: Path, threads: int) -> float:
        start = time.perf_counter()
        self.run = self.loader.load(self.module, path, threads, self.workload)
        return time.perf_counter() - start

    def play(self) -> list[float]:
        seconds = []
        for request in self.requests:
            start = time.perf_counter()
            request(self.run)
            seconds.append(time.perf_counter() - start)
        return seconds

    def outputs(self) -> list[Outputs]:
        return [[np.array(output) for output in request(self.run)] for request in self.requests]


WORKER = Worker()


def call_worker(method: str, *arguments: Any) -> Any:
    return getattr(WORKER, method)(*arguments)


class Engine:
    """Calls a Worker's methods, and watches its memory."""

    def __init__(self, name: str, workload: Workload) -> None:
        self.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self.status = Path(f"/proc/{self.call('prepare', name, workload.name)}/status")
        self.peak_bytes = 0

    def call(self, method: str, *arguments: Any) -> Any:
        return self.pool.submit(call_worker, method, *arguments).result()

    def private_bytes(self) -> int:
        return 1024 * int(re.findall(r"RssAnon:\s*(\d+)", self.status.read_text())[0])

    def watch(self, method: str, *arguments: Any) -> Any:
        """Sampling takes a core, so nothing that is watched counts as timed."""
        future: Future[Any] = self.pool.submit(call_worker, method, *arguments)
        while wait([future], timeout=0.001).not_done:
            self.peak_bytes = max(self.peak_bytes, self.private_bytes())
        self.peak_bytes = max(self.peak_bytes, self.private_bytes())
        return future.result()

    def close(self) -> None:
        self.pool.shutdown()
