"""ONNX Runtime's wrappers for inputs and outputs. On a CPU they just hold arrays."""

from dataclasses import dataclass, field
from typing import Any

from vmexe._arrays import Array
from vmexe._errors import UnsupportedError


def require_cpu(device_type: str) -> None:
    if device_type != "cpu":
        raise UnsupportedError(f"the device '{device_type}' is not supported")


@dataclass
class OrtValue:
    _array: Array

    @staticmethod
    def ortvalue_from_numpy(
        numpy_obj: Array, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        require_cpu(device_type)
        return OrtValue(numpy_obj)

    def numpy(self) -> Array:
        return self._array

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def device_name(self) -> str:
        return "cpu"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self._array.astype(dtype or self._array.dtype, copy=bool(copy))


@dataclass
class IOBinding:
    inputs: dict[str, Any] = field(default_factory=dict)
    outputs: dict[str, OrtValue | None] = field(default_factory=dict)  # Where each is to go.
    results: list[OrtValue] = field(default_factory=list)

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        self.inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.inputs[name] = ortvalue.numpy()

    def bind_output(self, name: str, device_type: str = "cpu", device_id: int = 0) -> None:
        require_cpu(device_type)
        self.outputs[name] = None

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self.outputs[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        return self.results

    def copy_outputs_to_cpu(self) -> list[Array]:
        return [result.numpy().copy() for result in self.results]

    def clear_binding_inputs(self) -> None:
        self.inputs.clear()

    def clear_binding_outputs(self) -> None:
        self.outputs.clear()
