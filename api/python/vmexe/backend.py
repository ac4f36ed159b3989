"""vmexe as a backend of the `onnx` package, as its test runner takes one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx.backend.base import Backend, BackendRep

from vmexe._compiler import compile
from vmexe._errors import InvalidTypeError, UnsupportedError
from vmexe._session import InferenceSession


class PreparedModel(BackendRep):
    def __init__(self, session: InferenceSession) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes the inputs by name, in order, or as a single array."""
        if not isinstance(inputs, Mapping):
            values = [inputs] if isinstance(inputs, np.ndarray) else list(inputs)
            names = [argument.name for argument in self.session.get_inputs()]
            if len(values) > len(names):
                raise InvalidTypeError(
                    f"{len(values)} inputs are given, but the model has {len(names)}"
                )
            inputs = dict(zip(names, values, strict=False))
        return tuple(self.session.run(None, inputs))


class VmexeBackend(Backend):
    @classmethod
    def prepare(
        cls, model: onnx.ModelProto, device: str = "CPU", optimize: bool = True, **kwargs: Any
    ) -> PreparedModel:
        if not cls.supports_device(device):
            raise UnsupportedError(f"the device '{device}' is not supported")
        return PreparedModel(InferenceSession(compile(model, optimize=optimize)))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        feeds = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
        declared = [
            onnx.helper.make_tensor_value_info(
                name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
            )
            for name, array in feeds.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
        opset = onnx.helper.make_opsetid(
            "", kwargs.get("opset_version", onnx.defs.onnx_opset_version())
        )
        graph = onnx.helper.make_graph([node], "node", declared, outputs)
        return cls.prepare(onnx.helper.make_model(graph, opset_imports=[opset]), device).run(feeds)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device == "CPU"


prepare = VmexeBackend.prepare
run_model = VmexeBackend.run_model
run_node = VmexeBackend.run_node
supports_device = VmexeBackend.supports_device
