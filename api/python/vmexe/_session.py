"""A loaded model."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from vmexe import _native
from vmexe._arrays import check_names
from vmexe._binding import IOBinding, OrtValue
from vmexe._compiler import Model, compile, contents_of
from vmexe._errors import IoError, ShapeMismatchError
from vmexe._options import CPU, GraphOptimizationLevel, RunOptions, SessionOptions
from vmexe._ports import Argument, NodeArg, Role, arguments_of

Providers = Sequence[str | tuple[str, Mapping[str, Any]]]


@dataclass
class ModelMetadata:
    custom_metadata_map: dict[str, str]


def load(model: Model, threads: int, optimize: bool) -> _native.Session:
    if isinstance(model, str | os.PathLike):
        if (path := os.fsencode(model)).endswith(b".vmexe"):
            return _native.Session.from_path(path, threads)
        try:
            with Path(model).open("rb", buffering=0) as file:
                # A pipe can be read only once.
                contents = (
                    file.read(len(_native.MAGIC)) if file.seekable() else (model := file.read())
                )
        except IsADirectoryError:
            contents = b""
        except OSError as error:
            raise IoError(f"cannot open '{model!s}': {error.strerror}") from error
    else:
        model = contents = contents_of(model) or b""
    if not contents.startswith(_native.MAGIC):
        model = compile(model, optimize=optimize)
    if isinstance(model, bytes):
        return _native.Session.from_bytes(model, threads)
    return _native.Session.from_path(os.fsencode(model), threads)


class InferenceSession:
    """Runs a .vmexe, or any model that `compile` takes, from any number of threads.

    `threads` is the most that one run uses. By default that follows the CPUs at hand.
    `memory_limit` is on the bytes of one run's tensors, with earlier outputs that are still held.
    """

    def __init__(
        self,
        path_or_bytes: Model,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        threads: int | None = None,
        memory_limit: int | None = None,
    ) -> None:
        self._options = sess_options or SessionOptions()
        self._threads = self._options.intra_op_num_threads if threads is None else threads
        self.set_providers(providers, provider_options)
        optimize = self._options.graph_optimization_level != GraphOptimizationLevel.ORT_DISABLE_ALL
        self._native = load(path_or_bytes, self._threads, optimize)
        self._memory_limit = memory_limit
        if memory_limit is not None:
            self._native.set_memory_limit(memory_limit)
        self._is_plain = self._native.has_only_tensors()

    @cached_property
    def _inputs(self) -> list[Argument]:
        return arguments_of(self._native.inputs())

    @cached_property
    def _outputs(self) -> list[Argument]:
        return arguments_of(self._native.outputs())

    def __reduce__(self) -> tuple[Any, ...]:
        create = partial(type(self), threads=self._threads, memory_limit=self._memory_limit)
        return create, (self._native.to_bytes(), self._options)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """The named outputs, or all. A sequence is a list, and an absent optional is None."""
        if not self._is_plain:
            return self._run_containers(output_names, input_feed, run_options or RunOptions())
        feeds = input_feed if type(input_feed) is dict else dict(input_feed)
        if run_options is None:
            return self._native.run(output_names, feeds)
        return self._native.run_until(output_names, feeds, run_options._flag, run_options.timeout)

    def trim(self) -> None:
        """Gives the memory that no run is using back to the system."""
        self._native.trim()

    def _run_containers(
        self, names: Sequence[str] | None, given: Mapping[str, Any], options: RunOptions
    ) -> list[Any]:
        values = {
            argument.name: None for argument in self._inputs if Role.PRESENCE in argument.ports
        } | dict(given)
        check_names(values, [argument.content for argument in self._inputs], "input")
        check_names(names or [], [argument.content for argument in self._outputs], "output")
        feeds = {}
        for argument in self._inputs:
            feeds.update(argument.encode(values[argument.name]))
        arrays = iter(self._native.run_until(None, feeds, options._flag, options.timeout))
        results = {argument.name: argument.decode(arrays) for argument in self._outputs}
        return [results[name] for name in names or [argument.name for argument in self._outputs]]

    def get_inputs(self) -> list[NodeArg]:
        return [argument.describe() for argument in self._inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [argument.describe() for argument in self._outputs]

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(self._native.metadata())

    # The rest is here for code that was written for ONNX Runtime.

    def get_overridable_initializers(self) -> list[NodeArg]:
        return []

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [CPU]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU: {}}

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        for provider in providers or []:
            if (name := provider if isinstance(provider, str) else provider[0]) != CPU:
                warnings.warn(
                    f"the provider '{name}' is not available, so the CPU is used", stacklevel=3
                )

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [
            OrtValue(array) for array in self.run(output_names, input_dict_ort_values, run_options)
        ]

    def io_binding(self) -> IOBinding:
        return IOBinding()

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        arrays = self.run(list(iobinding.outputs), iobinding.inputs, run_options)
        iobinding.results = []
        for (name, bound), array in zip(iobinding.outputs.items(), arrays, strict=False):
            if bound is not None:
                if (bound.numpy().dtype, bound.numpy().shape) != (array.dtype, array.shape):
                    raise ShapeMismatchError(
                        f"output '{name}' is {array.dtype}{list(array.shape)}, unlike its binding"
                    )
                bound.numpy()[...] = array
            iobinding.results.append(bound or OrtValue(array))
