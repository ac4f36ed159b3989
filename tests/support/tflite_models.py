"""Writes small TFLite models with LiteRT's own schema, and runs them on its reference kernels."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from comparison import assert_same, both_levels
from flatbuffers import flexbuffers


@dataclass
class Quantized:
    """Integers or their dtype, with what they stand for."""

    values: np.ndarray | type
    scale: float | np.ndarray
    zero_point: int | np.ndarray = 0
    axis: int = 0


def values_of(like):
    return like.values if isinstance(like, Quantized) else like


def type_code(dtype):
    return getattr(schema.TensorType, np.dtype(dtype).name.upper())


def camel_case(name):
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


class Graph:
    def __init__(self, model):
        self.model = model
        self.index = len(model.subgraphs)
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        model.subgraphs.append(self.graph)

    def tensor(self, like, *, constant=False, variable=False, dynamic=(), name=None):
        """`like` is an array, a dtype, or either as Quantized."""
        values = values_of(like)
        array = np.zeros((), values) if isinstance(values, type) else np.asarray(values)
        index = len(self.graph.tensors)
        tensor = schema.TensorT(
            shape=list(array.shape),
            type=schema.TensorType.RESOURCE if values is object else type_code(array.dtype),
            name=name or f"t{index}",
            isVariable=variable,
        )
        if dynamic:
            tensor.shapeSignature = [-1 if i in dynamic else n for i, n in enumerate(array.shape)]
        if isinstance(like, Quantized):
            scales = np.float32(like.scale).reshape(-1)
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales,
                zeroPoint=np.int64(like.zero_point) + np.zeros(len(scales), np.int64),
                quantizedDimension=like.axis,
            )
        if constant:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT(data=np.frombuffer(array.tobytes(), np.uint8)))
        self.graph.tensors.append(tensor)
        return index

    def input(self, like, **options):
        self.graph.inputs.append(self.tensor(like, **options))
        return self.graph.inputs[-1]

    def apply(self, name, inputs, outputs=(np.float32,), options=None, **fields):
        """An input is a tensor's number, None, or a constant. `options` names their table."""
        builtin = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code = schema.OperatorCodeT(deprecatedBuiltinCode=min(builtin, 127), builtinCode=builtin)
        code.version = 2 if name == "BROADCAST_TO" else 1
        operator = schema.OperatorT(
            opcodeIndex=len(self.model.operatorCodes),
            inputs=[
                -1 if x is None else x if type(x) is int else self.tensor(x, constant=True)
                for x in inputs
            ],
            outputs=[self.tensor(output) for output in outputs],
        )
        if builtin == schema.BuiltinOperator.CUSTOM:
            code.customCode = name
            operator.customOptions = np.frombuffer(flexbuffers.Dumps(fields), np.uint8)
        elif options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(
                **{camel_case(field): value for field, value in fields.items()}
            )
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return operator.outputs[0] if len(outputs) == 1 else operator.outputs

    def give(self, outputs):
        self.graph.outputs = [outputs] if type(outputs) is int else outputs
        return self

    def subgraph(self):
        return Graph(self.model)

    def serialize(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def new_model():
    return Graph(
        schema.ModelT(version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
    )


def run_litert(model, inputs, resolver=OpResolverType.BUILTIN_REF):
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=resolver)
    ports = [port["index"] for port in interpreter.get_input_details()]
    for port, value in zip(ports, inputs, strict=True):
        interpreter.resize_tensor_input(port, value.shape)
    interpreter.allocate_tensors()
    for port, value in zip(ports, inputs, strict=True):
        interpreter.set_tensor(port, value)
    interpreter.invoke()
    return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]


def single(name, inputs, outputs=(np.float32,), options=None, given=1, **fields):
    """A model of one operator, and its inputs: the first `given` of the operator's."""
    g = new_model()
    operands = [g.input(x) for x in inputs[:given]] + inputs[given:]
    g.give(g.apply(name, operands, outputs, options, **fields))
    return g.serialize(), [np.asarray(values_of(x)) for x in inputs[:given]]


def assert_matches_litert(
    model, inputs, twin=None, steps=0, resolver=OpResolverType.BUILTIN_REF, **tolerances
):
    expected = run_litert(twin or model, inputs, resolver)
    for session in both_levels(model):
        feeds = dict(zip([port.name for port in session.get_inputs()], inputs, strict=True))
        actual = session.run(None, feeds)
        if steps:
            assert [(y.dtype, y.shape) for y in actual] == [(y.dtype, y.shape) for y in expected]
            np.testing.assert_allclose(np.int64(actual), np.int64(expected), rtol=0, atol=steps)
        else:
            assert_same(actual, expected, **tolerances)
