"""Ray Data and Ray Serve, on a cluster of two nodes."""

import os
import signal
import sys
import time
from pathlib import Path

import models
import numpy as np
import pytest
import ray
import requests
import vmexe
import vmexe.ray
from ray import serve
from ray.cluster_utils import Cluster

URL = "http://127.0.0.1:8000/"


@pytest.fixture(scope="module", autouse=True)
def _cluster():
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    memory = {"object_store_memory": 300 * 2**20}
    cluster = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False, **memory})
    try:
        cluster.add_node(num_cpus=6, **memory)
        ray.init(cluster.address)
        yield
    finally:
        ray.shutdown()
        cluster.shutdown()


@pytest.fixture
def projector(tmp_path):
    """The test deletes it before any worker starts."""
    vmexe.compile(models.projector(), tmp_path / "model.vmexe")
    return tmp_path / "model.vmexe"


def mapper_pids():
    actors = ray._private.state.actors().values()
    return [
        a["Pid"] for a in actors if a["State"] == "ALIVE" and "_BatchMapper" in a["ActorClassName"]
    ]


def test_every_row_comes_out_once_though_a_worker_is_killed(projector):
    count = 2000
    dataset = ray.data.range(count, override_num_blocks=100).map(
        lambda row: row | {"x": models.matrix(row["id"])}
    )
    results = vmexe.ray.map_batches(
        dataset, projector, batch_size=10, compute=ray.data.ActorPoolStrategy(size=2)
    )
    projector.unlink()
    rows = []
    for row in results.select_columns(["id", "y"]).iter_rows():
        rows.append((row["id"], row["y"]))
        if len(rows) == 1:
            os.kill(victim := mapper_pids()[0], signal.SIGKILL)
        if len(rows) == count // 2:
            restarts = [actor["NumRestarts"] for actor in ray._private.state.actors().values()]
    assert sum(map(int, restarts)) == 1, victim
    ids, values = zip(*sorted(rows), strict=True)
    assert ids == tuple(range(count))
    np.testing.assert_allclose(
        values, [models.projected(models.matrix(row)) for row in ids], rtol=1e-4
    )


def test_rows_of_different_shapes():
    rows = [{"id": row, "x": models.matrix(row)[: row + 1]} for row in range(9)]
    for row in vmexe.ray.map_batches(
        ray.data.from_items(rows, override_num_blocks=2), models.projector()
    ).take_all():
        assert row["y"] == pytest.approx(models.projected(rows[row["id"]]["x"]), rel=1e-4)


def test_a_model_without_a_batch_axis():
    rows = [{"x": np.arange(size, dtype=np.float32), "index": size - 1} for size in range(1, 6)]
    results = vmexe.ray.map_rows(ray.data.from_items(rows), models.picker(), constants={"level": 1})
    assert sorted(
        (row["picked"], np.asarray(row["places"]).tolist()) for row in results.take_all()
    ) == [(size - 1, [list(range(2, size))]) for size in range(1, 6)]
    column = ray.data.from_items([{"x": 1.0}, {"x": 2.0}], override_num_blocks=1)
    with pytest.raises(Exception, match="use map_rows"):
        vmexe.ray.map_batches(
            column, models.picker(), constants={"level": 1, "index": 0}
        ).take_all()


@pytest.fixture
def _serve():
    yield
    serve.shutdown()


@pytest.mark.usefixtures("_serve")
def test_a_deployment(projector):
    application = vmexe.ray.application(projector, num_replicas=2)
    projector.unlink()
    handle = serve.run(application)
    x = models.matrix(0).reshape(3, 100, 64)
    np.testing.assert_allclose(handle.run.remote({"x": x}).result()["y"], models.projected(x), 1e-4)
    answer = requests.post(URL, json={"x": x[:, :2].tolist()})
    np.testing.assert_allclose(answer.json()["y"], models.projected(x[:, :2]), 1e-4)
    for body, kind in [('{"x": [1]}', "shape_mismatch"), ("[]", "type_error"), ("{", "type_error")]:
        answer = requests.post(URL, data=body)
        assert (answer.status_code, answer.json()["kind"]) == (400, kind)


@pytest.mark.usefixtures("_serve")
def test_a_cancelled_request_stops_its_run():
    handle = serve.run(vmexe.ray.application(models.counter()))
    (pid,) = [
        a["Pid"]
        for a in ray._private.state.actors().values()
        if a["State"] == "ALIVE" and "ServeReplica" in a["ActorClassName"]
    ]

    def cores_in_use():
        def ticks():
            return int(Path(f"/proc/{pid}/stat").read_text().rsplit(")")[1].split()[11])

        before = ticks()
        time.sleep(1)
        return (ticks() - before) / os.sysconf("SC_CLK_TCK")

    response = handle.run.remote({"trips": 2**62})
    assert cores_in_use() > 0.2
    response.cancel()
    time.sleep(1)
    assert cores_in_use() < 0.2
    assert handle.run.remote({"trips": 3}).result()["y"] == 4
