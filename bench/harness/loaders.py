"""The engines, each at its best settings."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from zoo.agreement import Outputs
from zoo.requests import Feeds

from harness.workloads import Run, Workload

os.environ["TF_CPP_MIN_LOG_LEVEL"] = os.environ["GLOG_minloglevel"] = "2"  # noqa: SIM112
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

OURS = "vmexe"


def load_vmexe(vmexe: Any, path: Path, threads: int, workload: Workload) -> Run:
    session = vmexe.InferenceSession(path, threads=threads)
    if workload.group != "TFLite":
        return partial(session.run, None)
    name = session.get_inputs()[0].name
    return lambda feeds: session.run(None, {name: feeds[""]})


def load_onnxruntime(onnxruntime: Any, path: Path, threads: int, workload: Workload) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.enable_mem_pattern = workload.repeats_shapes  # It plans anew for each shape.
    return partial(onnxruntime.InferenceSession(path, options).run, None)


def load_openvino(openvino: Any, path: Path, threads: int, workload: Workload) -> Run:
    settings = {
        "INFERENCE_PRECISION_HINT": workload.precision,
        "KV_CACHE_PRECISION": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,
    }
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    # A shared output is overwritten by the next call, so it cannot be an input of that.
    infer = partial(request.infer, share_inputs=True, share_outputs=not workload.feeds_back)
    return lambda feeds: list(infer(feeds).to_tuple())


def load_litert(resolver: str, litert: Any, path: Path, threads: int, workload: Workload) -> Run:
    """The models have one input, which goes without a name."""
    interpreter = litert.Interpreter(
        str(path),
        num_threads=threads,
        experimental_op_resolver_type=litert.OpResolverType[resolver],
    )
    interpreter.allocate_tensors()
    given = interpreter.get_input_details()[0]["index"]
    results = [port["index"] for port in interpreter.get_output_details()]
    has_variables = "LSTM" in workload.name

    def run(feeds: Feeds) -> Outputs:
        if has_variables:
            interpreter.reset_all_variables()
        interpreter.set_tensor(given, feeds[""])
        interpreter.invoke()
        return [interpreter.get_tensor(result) for result in results]

    return run


def load_tensorflow(tensorflow: Any, path: Path, threads: int, workload: Workload) -> Run:
    v1 = tensorflow.compat.v1
    with tensorflow.Graph().as_default():
        v1.import_graph_def(v1.GraphDef.FromString(path.read_bytes()), name="")
        session = v1.Session(
            config=v1.ConfigProto(
                intra_op_parallelism_threads=threads, inter_op_parallelism_threads=threads
            )
        )
    call = session.make_callable(
        [f"{name}:0" for name in workload.outputs], [f"{name}:0" for name in workload.inputs]
    )
    return lambda feeds: call(*(feeds[name] for name in workload.inputs))


def load_paddle(onednn: bool, inference: Any, path: Path, threads: int, _: Workload) -> Run:
    config = inference.Config(str(path), str(path.with_suffix(".pdiparams")))
    config.disable_glog_info()
    config.set_cpu_math_library_num_threads(threads)
    config.enable_mkldnn() if onednn else config.disable_mkldnn()
    predictor = inference.create_predictor(config)

    def run(feeds: Feeds) -> Outputs:
        for name, array in feeds.items():
            predictor.get_input_handle(name).copy_from_cpu(array)
        predictor.run()
        return [
            predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()
        ]

    return run


@dataclass
class Loader:
    title: str
    module: str
    distribution: str
    load: Callable[[Any, Path, int, Workload], Run]


PADDLE = "paddle.inference", "paddlepaddle"
litert = partial(Loader, "LiteRT", "ai_edge_litert.interpreter", "ai-edge-litert")

LOADERS = {
    OURS: Loader("vmexe", "vmexe", "vmexe", load_vmexe),
    "onnxruntime": Loader("ONNX Runtime", "onnxruntime", "onnxruntime", load_onnxruntime),
    "openvino": Loader("OpenVINO", "openvino", "openvino", load_openvino),
    "litert": litert(partial(load_litert, "AUTO")),  # With XNNPACK.
    "litert-reference": litert(partial(load_litert, "BUILTIN_REF")),
    "tensorflow": Loader("TensorFlow", "tensorflow", "tensorflow-cpu", load_tensorflow),
    "paddle": Loader("Paddle Inference", *PADDLE, partial(load_paddle, False)),
    "paddle-onednn": Loader("With oneDNN", *PADDLE, partial(load_paddle, True)),
}
