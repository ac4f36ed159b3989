"""The backend in the real server, with the real clients."""

import contextlib
import importlib.util
import queue
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import models
import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
import vmexe
from driver import model_of
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

ADDRESSES = {tritonclient.http: "127.0.0.1:8000", tritonclient.grpc: "127.0.0.1:8001"}


def parameter(key, value):
    return f'parameters {{ key: "{key}" value {{ string_value: "{value}" }} }}'


GOOD = {
    "projector": (models.projector, "instance_group { count: 3 kind: KIND_CPU }"),
    "batched": (models.projector, "max_batch_size: 8 dynamic_batching {}"),
    "limited": (models.projector, parameter("memory_limit", 2**20) + parameter("threads", 1)),
    "picker": (models.picker, ""),
    "counter": (models.counter, ""),
    "impatient": (models.counter, parameter("timeout_seconds", 0.05)),
}
BAD = {
    "the model lacks": (models.picker, 'output { name: "z" data_type: TYPE_FP32 dims: 1 }'),
    "must be TYPE_FP32": (models.picker, 'input { name: "x" data_type: TYPE_INT8 dims: 1 }'),
    "max_batch_size must be 0": (models.picker, "max_batch_size: 4"),
    "'threads' cannot be '2x'": (models.picker, parameter("threads", "2x")),
    "'thread' is not threads": (models.picker, parameter("thread", 2)),
    "must give its dims": (lambda: model_of("float[] x", "y = Neg(x)"), ""),
}


def add_model(repository, name, model, config):
    (repository / name / "1").mkdir(parents=True)
    vmexe.compile(model(), repository / name / "1/model.vmexe")
    if config is not None:
        (repository / name / "config.pbtxt").write_text(f'backend: "vmexe" {config}')


@pytest.fixture(scope="module")
def repository(request, tmp_path_factory):
    repository, prefix = tmp_path_factory.mktemp("repository"), tmp_path_factory.mktemp("prefix")
    build = request.config.getoption("--bin").parent
    subprocess.run(["cmake", "--install", build, "--prefix", prefix], check=True)
    for name, (model, config) in GOOD.items():
        add_model(repository, name, model, config)
    package = Path(importlib.util.find_spec("pytriton").origin).parent
    command = [
        package / "tritonserver/bin/tritonserver",
        f"--backend-directory={next(prefix.glob('lib*/triton'))}",
        f"--model-repository={repository}",
        "--model-control-mode=explicit",
        "--load-model=*",
        "--allow-metrics=false",
    ]
    with subprocess.Popen(command) as server:
        try:
            wait_until_ready(server)
            yield repository
        finally:
            Client.opened.close()
            server.terminate()
        assert server.wait(60) == 0


def wait_until_ready(server):
    while server.poll() is None:
        with contextlib.suppress(OSError):
            if Client(tritonclient.http).connection.is_server_ready():
                return
        time.sleep(0.1)
    pytest.fail("the server has ended")


class Client:
    opened = contextlib.ExitStack()  # The server waits for open connections before it ends.

    def __init__(self, protocol):
        self.protocol = protocol
        self.connection = self.opened.enter_context(
            protocol.InferenceServerClient(ADDRESSES[protocol])
        )

    def inputs(self, **arrays):
        return [
            self.protocol.InferInput(
                name, list(array.shape), np_to_triton_dtype(array.dtype)
            ).set_data_from_numpy(array)
            for name, array in arrays.items()
        ]

    def infer(self, model, outputs=(), **arrays):
        wanted = [self.protocol.InferRequestedOutput(name) for name in outputs] or None
        return self.connection.infer(model, self.inputs(**arrays), outputs=wanted)

    def pick(self, x, index, outputs=()):
        level = np.zeros(1, np.float32)
        return self.infer("picker", outputs, x=np.float32(x), level=level, index=np.array([index]))

    def check_projection(self, model, seed):
        random = np.random.default_rng(seed)
        x = random.standard_normal((random.integers(1, 4), random.integers(1, 900), 64), np.float32)
        y = self.infer(model, x=x).as_numpy("y")
        np.testing.assert_allclose(y.ravel(), models.projected(x), rtol=1e-4)


@pytest.fixture(params=ADDRESSES, ids=["http", "grpc"])
def client(request, repository):
    return Client(request.param)


@pytest.fixture
def http(repository):
    return Client(tritonclient.http)


def test_the_settings_come_from_the_executable(http):
    def described(model, side):
        config = http.connection.get_model_config(model)
        return [(port["name"], port["data_type"], port["dims"]) for port in config[side]]

    assert described("projector", "input") == [("x", "TYPE_FP32", [-1, -1, 64])]
    assert described("batched", "input") == [("x", "TYPE_FP32", [-1, 64])]
    assert described("picker", "output") == [
        ("places", "TYPE_INT64", [1, -1]),
        ("picked", "TYPE_FP32", [1]),
    ]


def test_a_folder_named_for_the_backend_needs_no_settings(http, repository):
    add_model(repository, "bare.vmexe", models.projector, None)
    http.connection.load_model("bare.vmexe")
    http.check_projection("bare.vmexe", 0)
    http.connection.unload_model("bare.vmexe")


@pytest.mark.parametrize("model", ["projector", "batched"])
def test_concurrent_requests_of_any_shape(client, model):
    before = int(statistics(model)["inference_stats"]["success"]["count"])

    def send(seed):
        own = Client(client.protocol)
        with own.connection:
            own.check_projection(model, seed)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(send, range(60)))
    assert int(statistics(model)["inference_stats"]["success"]["count"]) == before + 60


def statistics(model):
    return Client(tritonclient.http).connection.get_inference_statistics(model)["model_stats"][0]


def test_scalars_empty_outputs_and_chosen_outputs(client):
    result = client.pick([3, -1, 2], 2)
    assert result.as_numpy("places").tolist() == [[0, 2]]
    assert result.as_numpy("picked").tolist() == [2]
    result = client.pick([-1], 0, outputs=["places"])
    assert result.as_numpy("places").shape == (1, 0)
    assert result.as_numpy("picked") is None


def test_an_error_fails_its_request_alone(client):
    with pytest.raises(InferenceServerException, match="out_of_range: "):
        client.pick([1, 2], 5)
    assert client.pick([1, 2], 1).as_numpy("picked") == [2]
    with pytest.raises(InferenceServerException, match="resource_exhausted: "):
        client.infer("limited", x=np.ones((1, 500, 64), np.float32))
    with pytest.raises(InferenceServerException, match="time limit"):
        client.infer("impatient", trips=np.array([2**62]))
    assert client.infer("impatient", trips=np.array([3])).as_numpy("y") == [4]


def test_cancelling_frees_the_instance(repository):
    client, errors = Client(tritonclient.grpc), queue.Queue()
    endless, short = (client.inputs(trips=np.array([trips])) for trips in (2**62, 3))
    call = client.connection.async_infer(
        "counter", endless, lambda result, error: errors.put(error)
    )
    time.sleep(0.3)
    call.cancel()
    assert "CANCELLED" in errors.get(timeout=10).status()
    assert client.connection.infer("counter", short, client_timeout=10).as_numpy("y") == [4]


@pytest.mark.parametrize("message", BAD)
def test_wrong_settings_are_named(http, repository, message):
    name = f"bad{list(BAD).index(message)}"
    add_model(repository, name, *BAD[message])
    with pytest.raises(InferenceServerException, match=message):
        http.connection.load_model(name)
