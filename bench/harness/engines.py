"""The engines, each at its best settings for float32, in a process of its own."""

import multiprocessing
import os
import re
import time
from concurrent.futures import Future, ProcessPoolExecutor, wait
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from zoo.agreement import Outputs

from harness.workloads import WORKLOADS, Request, Run, Workload

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

OURS, PEERS = "vmexe", ["onnxruntime", "openvino"]


def load_vmexe(vmexe: Any, path: Path, threads: int, _: Workload) -> Run:
    return partial(vmexe.InferenceSession(path, threads=threads).run, None)


def load_onnxruntime(onnxruntime: Any, path: Path, threads: int, workload: Workload) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.enable_mem_pattern = workload.repeats_shapes  # It plans anew for each shape.
    return partial(onnxruntime.InferenceSession(path, options).run, None)


def load_openvino(openvino: Any, path: Path, threads: int, workload: Workload) -> Run:
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "KV_CACHE_PRECISION": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,
    }
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    # A shared output is overwritten by the next call, so it cannot be an input of that.
    infer = partial(request.infer, share_inputs=True, share_outputs=not workload.feeds_back)
    return lambda feeds: list(infer(feeds).to_tuple())


LOADERS = {"vmexe": load_vmexe, "onnxruntime": load_onnxruntime, "openvino": load_openvino}


class Worker:
    """The side of an Engine that lives in its process."""

    module: Any
    workload: Workload
    requests: list[Request]
    run: Run

    def prepare(self, engine: str, workload: str) -> int:
        self.module = import_module(engine)
        self.workload = next(other for other in WORKLOADS if other.name == workload)
        return os.getpid()

    def draw(self, seed: int, count: int) -> None:
        random = np.random.default_rng(seed)
        self.requests = [self.workload.draw(random) for _ in range(count)]

    def load(self, path: Path, threads: int) -> float:
        start = time.perf_counter()
        self.run = LOADERS[self.module.__name__](self.module, path, threads, self.workload)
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
