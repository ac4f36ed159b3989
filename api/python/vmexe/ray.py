"""Batch inference with Ray Data, and a deployment for Ray Serve. It needs the extra `ray`.

The executable travels inside its pickled session, so only the driver needs the file. A run uses
as many threads as its actor has CPUs, which Ray announces in OMP_NUM_THREADS.
"""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from ray import serve
from ray.data import Dataset
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from vmexe._compiler import Model
from vmexe._errors import Error, InvalidTypeError, ShapeMismatchError
from vmexe._options import RunOptions
from vmexe._session import InferenceSession

Columns = dict[str, Any]


def _session_of(model: Model | InferenceSession) -> InferenceSession:
    return model if isinstance(model, InferenceSession) else InferenceSession(model)


def _by_name(session: InferenceSession, outputs: list[Any]) -> Columns:
    return {port.name: value for port, value in zip(session.get_outputs(), outputs, strict=True)}


class _RowMapper:
    def __init__(self, session: InferenceSession, constants: Columns) -> None:
        self.session = session
        self.constants = constants
        self.columns = [port.name for port in session.get_inputs() if port.name not in constants]

    def outputs(self, values: Columns) -> Columns:
        feeds = {name: values[name] for name in self.columns if name in values}
        return _by_name(self.session, self.session.run(None, feeds | self.constants))

    def __call__(self, row: Columns) -> Columns:
        return row | {name: value[()] for name, value in self.outputs(row).items()}


class _BatchMapper(_RowMapper):
    def batch_outputs(self, batch: Columns, rows: int) -> Columns:
        outputs = self.outputs(batch)
        for name, value in outputs.items():
            if value.shape[:1] != (rows,):
                raise ShapeMismatchError(
                    f"output '{name}' has the shape {list(value.shape)} for {rows} rows; "
                    "use map_rows for a model without a batch axis"
                )
        return outputs

    def __call__(self, batch: Columns) -> Columns:
        rows = len(next(iter(batch.values())))
        given = {name: batch[name] for name in self.columns if name in batch}
        if all(column.dtype != object for column in given.values()):
            return batch | self.batch_outputs(given, rows)
        # The rows differ in shape, so each is a batch of one.
        each = [
            self.batch_outputs({name: np.asarray(given[name][row])[None] for name in given}, 1)
            for row in range(rows)
        ]
        return batch | {name: [outputs[name][0] for outputs in each] for name in each[0]}


def map_batches(
    dataset: Dataset,
    model: Model | InferenceSession,
    *,
    constants: Mapping[str, Any] | None = None,
    batch_size: int = 32,
    **options: Any,
) -> Dataset:
    """Adds a column for each output of a model whose first axes count rows.

    Each input is the column of its name, or one of `constants`. `options` go to Ray's method.
    """
    arguments = (_session_of(model), dict(constants or {}))
    return dataset.map_batches(
        _BatchMapper, fn_constructor_args=arguments, batch_size=batch_size, **options
    )


def map_rows(
    dataset: Dataset,
    model: Model | InferenceSession,
    *,
    constants: Mapping[str, Any] | None = None,
    **options: Any,
) -> Dataset:
    """The same with a run for each row, whose inputs and outputs may have any shapes."""
    arguments = (_session_of(model), dict(constants or {}))
    return dataset.map(_RowMapper, fn_constructor_args=arguments, **options)


class _Replica:
    def __init__(self, session: InferenceSession) -> None:
        self.session = session

    async def run(self, feeds: Columns) -> Columns:
        options = RunOptions()
        try:
            outputs = await asyncio.to_thread(self.session.run, None, feeds, options)
        finally:
            options.terminate = True  # In case the request was cancelled.
        return _by_name(self.session, outputs)

    async def __call__(self, request: Request) -> Response:
        try:
            outputs = await self.run(_feeds_in(await request.body()))
        except Error as error:
            status = 400 if isinstance(error, ValueError) else 500
            return JSONResponse({"kind": error.kind, "error": str(error)}, status)
        text = json.dumps(outputs, default=lambda array: array.tolist())
        return Response(text, media_type="application/json")


def _feeds_in(body: bytes) -> Columns:
    try:
        feeds = json.loads(body)
    except ValueError as error:
        raise InvalidTypeError(f"the request is not JSON: {error}") from error
    if not isinstance(feeds, dict):
        raise InvalidTypeError("the request must be a JSON object with a value for each input")
    return feeds


def application(model: Model | InferenceSession, **options: Any) -> serve.Application:
    """For `serve.run`. `options` go to `serve.deployment`."""
    deployment = serve.deployment(_Replica).options(**{"name": "vmexe", **options})
    return deployment.bind(_session_of(model))
