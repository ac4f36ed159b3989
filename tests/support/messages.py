"""Writes TensorFlow graphs and Paddle programs without either framework."""

import functools
import struct
import subprocess

import numpy as np
from driver import ROOT
from google.protobuf import descriptor_pb2, message_factory

TENSORFLOW_TYPES = {"float32": 1, "int32": 3, "int64": 9, "bool": 10}
PADDLE_TYPES = {"bool": 0, "int32": 2, "int64": 3, "float32": 5}
PADDLE_TENSOR = 7


@functools.cache
def classes_of(schema):
    command = ["protoc", "--descriptor_set_out=/dev/stdout", f"compiler/frontends/{schema}.proto"]
    files = descriptor_pb2.FileDescriptorSet.FromString(subprocess.check_output(command, cwd=ROOT))
    classes = message_factory.GetMessages(files.file)
    return {name.rpartition(".")[2]: found for name, found in classes.items()}


def sizes(shape):
    return dict(sizes=[dict(size=size) for size in shape])


def tensorflow_attribute(value):
    match value:
        case dict():
            return value
        case np.dtype():
            return dict(type=TENSORFLOW_TYPES[value.name])
        case np.ndarray() | np.generic():
            kind = TENSORFLOW_TYPES[value.dtype.name]
            return dict(tensor=dict(type=kind, sizes=sizes(value.shape), raw=value.tobytes()))
        case list():
            return dict(list=dict(integers=value))
        case str():
            return dict(text=value.encode())
    return {{bool: "flag", int: "integer", float: "real"}[type(value)]: value}


def node(name, op, inputs="", **attributes):
    entries = [dict(name=k.encode(), value=tensorflow_attribute(v)) for k, v in attributes.items()]
    return dict(
        name=name.encode(), op=op.encode(), inputs=inputs.encode().split(), attributes=entries
    )


def placeholder(name, dtype, shape):
    return node(name, "Placeholder", dtype=np.dtype(dtype), shape=dict(sizes=sizes(shape)))


def constant(name, value, after=""):
    return node(name, "Const", after, value=value)


def graph_def(*nodes, producer=1000, **fields):
    graph = classes_of("tensorflow/graph")["Graph"]
    return graph(nodes=nodes, versions=dict(producer=producer), **fields).SerializeToString()


def paddle_attribute(name, value):
    if name == "sub_block":
        return dict(name=b"sub_block", kind=8, block=value)
    kind, field = {
        int: (0, "integer"),
        float: (1, "real"),
        str: (2, "text"),
        list: (3, "integers"),
        bool: (6, "flag"),
    }[type(value)]
    return {"name": name.encode(), "kind": kind, field: value.encode() if kind == 2 else value}


def operator(kind, inputs, outputs, **attributes):
    """The slots are written as "X=a,b Y=c"."""

    def slots(text):
        pairs = [slot.split(b"=") for slot in text.encode().split()]
        return [dict(name=name, variables=names.split(b",")) for name, names in pairs]

    listed = [paddle_attribute(name, value) for name, value in attributes.items()]
    return dict(type=kind.encode(), inputs=slots(inputs), outputs=slots(outputs), attributes=listed)


def paddle_type(array, shape):
    return dict(type=PADDLE_TYPES[array.dtype.name], sizes=shape)


def program_desc(operators, inputs, outputs, weights=None, blocks=()):
    """Inputs are declared with their examples' ranks and no sizes."""

    def variable(name, array, is_weight):
        tensor = paddle_type(array, array.shape if is_weight else [-1] * array.ndim)
        declared = dict(kind=PADDLE_TENSOR, dense=dict(tensor=tensor))
        return dict(name=name.encode(), type=declared, is_weight=is_weight)

    variables = [variable(name, array, False) for name, array in inputs.items()]
    variables += [variable(name, array, True) for name, array in (weights or {}).items()]
    feeds = [operator("feed", "", f"Out={name}", col=i) for i, name in enumerate(inputs)]
    fetches = [operator("fetch", f"X={name}", "", col=i) for i, name in enumerate(outputs.split())]
    main = dict(index=0, variables=variables, operators=feeds + operators + fetches)
    inner = [dict(index=i + 1, operators=block) for i, block in enumerate(blocks)]
    return classes_of("paddle/program")["Program"](blocks=[main, *inner]).SerializeToString()


def paddle_weights(weights):
    parts = []
    for _, array in sorted(weights.items()):
        described = classes_of("paddle/program")["TensorType"](**paddle_type(array, array.shape))
        header = described.SerializeToString()
        parts += [struct.pack("<IQIi", 0, 0, 0, len(header)), header, array.tobytes()]
    return b"".join(parts)
