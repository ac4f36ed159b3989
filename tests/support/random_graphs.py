"""Seeded random ONNX graphs with dynamic sizes, empty tensors, If and Loop.

Nodes are proposed blindly, and kept if ONNX Runtime runs them on every set of inputs.
"""

import copy
import random
from dataclasses import dataclass

import numpy as np
from comparison import unoptimized_onnxruntime
from onnx import TensorProto, ValueInfoProto, helper, numpy_helper

OPSET = 21
NUM_INPUT_SETS = 3


@dataclass
class Value:
    name: str
    samples: list  # What it is for each set of inputs.
    exact: bool  # Free of rounding, so that engines must agree on a comparison or a cast.

    @property
    def first(self):
        return self.samples[0]


def make_model(nodes, inputs, outputs):
    graph = helper.make_graph(
        nodes, "graph", inputs, [ValueInfoProto(name=name) for name in outputs]
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", OPSET)])


def declare(name, dtype, shape=None):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.names = iter(range(10**6))
        self.nodes, self.values, self.inputs, self.depth = [], [], [], 0
        sizes = {
            name: [self.random.randint(2, 7), self.random.randint(1, 5), self.random.randint(0, 3)]
            for name in "abc"
        }
        for number in range(self.random.randint(1, 3)):
            shape = [
                self.random.choice(["a", "b", "c", 1, 2, 4])
                for _ in range(self.random.randint(1, 4))
            ]
            samples = [
                self.quarters([sizes[size][i] if size in sizes else size for size in shape])
                for i in range(NUM_INPUT_SETS)
            ]
            self.inputs.append(declare(f"x{number}", np.float32, shape))
            self.values.append(Value(f"x{number}", samples, True))

    def generate(self):
        """The model, and the feeds that it is known to run on."""
        feeds = [
            {value.name: value.samples[i] for value in self.values} for i in range(NUM_INPUT_SETS)
        ]
        self.grow(self.random.randint(3, 14))
        read = {name for node in self.nodes for name in node.input}
        outputs = [
            value.name for value in self.values[len(self.inputs) :] if value.name not in read
        ]
        return make_model(self.nodes, self.inputs, outputs), feeds

    def grow(self, count):
        proposals = [getattr(self, name) for name in dir(self) if name.startswith("propose_")]
        goal = len(self.values) + count
        while len(self.values) < goal:
            kept = len(self.nodes)
            self.read = {}
            try:
                name, exact = self.random.choice(proposals)(self.pick())
                self.values.append(self.evaluate(self.nodes[kept:], name, exact))
            except Exception:  # Either the proposal or ONNX Runtime found that it does not fit.
                del self.nodes[kept:]

    def evaluate(self, nodes, name, exact):
        inputs = [declare(value.name, value.first.dtype) for value in self.read.values()]
        session = unoptimized_onnxruntime(make_model(nodes, inputs, [name]))
        samples = [
            session.run(None, {key: value.samples[i] for key, value in self.read.items()})[0]
            for i in range(NUM_INPUT_SETS)
        ]
        assert all(
            x.size < 3000 and x.ndim == samples[0].ndim <= 5 and np.all(np.abs(x * 1.0) < 100)
            for x in samples
        )
        return Value(name, samples, exact and all(value.exact for value in self.read.values()))

    def pick(self, dtype=None):
        fitting = [value for value in self.values if dtype in (None, value.first.dtype)]
        value = self.random.choice(fitting[-3:] if self.random.random() < 0.7 else fitting)
        self.read[value.name] = value
        return value

    def quarters(self, shape):
        return (self.numbers.integers(-8, 9, shape) / 4).astype(np.float32)

    def node(self, operator, *inputs, results=1, **attributes):
        names = [
            x if isinstance(x, str) else x.name if isinstance(x, Value) else self.constant(x)
            for x in inputs
        ]
        outputs = [f"v{next(self.names)}" for _ in range(results)]
        self.nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return self.random.choice(outputs)

    def constant(self, value):
        return self.node("Constant", value=numpy_helper.from_array(np.asarray(value)))

    def axis(self, x):
        return self.random.randrange(-x.first.ndim, x.first.ndim)

    def filled_axis(self, x):
        axis = self.axis(x)
        assert all(sample.shape[axis] for sample in x.samples)
        return axis

    def concat(self, a, b, axis):
        """ONNX Runtime overlooks the sizes of an empty part, which the specification does not."""
        for parts in zip(a.samples, b.samples, strict=True):
            np.concatenate(parts, axis)
        return self.node("Concat", a, b, axis=axis)

    def size(self):
        other = self.pick()
        size = self.node("Gather", self.node("Shape", other), [self.axis(other)])
        operator = self.random.choice(["Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", None])
        return self.node(operator, size, [self.random.randint(1, 3)]) if operator else size

    def bound(self):
        return (
            self.size()
            if self.random.random() < 0.4
            else [self.random.choice([-9, -2, -1, 0, 1, 2, 9])]
        )

    def propose_unary(self, x):
        exact = ["Abs", "Neg", "Relu", "Identity"] + ["Floor", "Sign", "Round"] * x.exact
        operator = self.random.choice(
            [*exact, "Sigmoid", "Tanh", "Erf", "HardSwish", "Gelu", "Elu", "Softplus", "LeakyRelu"]
        )
        return self.node(operator, x), operator in exact

    def propose_binary(self, x):
        shape = [size if self.random.random() < 0.3 else 1 for size in x.first.shape]
        other = (
            self.pick(x.first.dtype)
            if self.random.random() < 0.6
            else self.quarters(shape).astype(x.first.dtype)
        )
        operator = self.random.choice(["Add", "Sub", "Mul", "Min", "Max"])
        return self.node(operator, *self.random.sample([x, other], 2)), operator != "Mul"

    def propose_selection(self, x):
        assert x.exact
        mask = self.node("Greater", x, np.zeros([], x.first.dtype))
        return self.random.choice(
            [
                lambda: self.node("Where", mask, x, self.pick(x.first.dtype)),
                lambda: self.node("NonZero", mask if x.first.ndim else ""),
                lambda: self.node("TopK", x, self.size(), axis=self.axis(x), results=2),
                lambda: self.node(
                    "ArgMax", x, axis=self.filled_axis(x), keepdims=self.random.randint(0, 1)
                ),
                lambda: self.node(
                    "Cast",
                    x,
                    to=self.random.choice(
                        [TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64]
                    ),
                ),
            ]
        )(), True

    def propose_reduction(self, x):
        operator = self.random.choice(
            ["ReduceSum", "ReduceMax", "ReduceMin", "ReduceMean", "ReduceL1"]
        )
        assert operator != "ReduceMean" or all(
            sample.size for sample in x.samples
        )  # Left undefined.
        axes = sorted({self.axis(x) % x.first.ndim, self.axis(x) % x.first.ndim})
        return self.node(
            operator, x, axes, keepdims=self.random.randint(0, 1)
        ), operator != "ReduceMean"

    def propose_along_axis(self, x):
        return self.random.choice(
            [
                lambda: self.node("Softmax", x, axis=self.axis(x)),
                lambda: self.node("LogSoftmax", x, axis=self.axis(x)),
                lambda: self.node("CumSum", x, self.axis(x), reverse=self.random.randint(0, 1)),
                lambda: self.node(
                    "LayerNormalization", x, self.quarters(x.first.shape[-1:]), epsilon=0.1
                ),
            ]
        )(), False

    def propose_transpose(self, x):
        assert x.first.ndim > 1
        return self.node(
            "Transpose", x, perm=self.random.sample(range(x.first.ndim), x.first.ndim)
        ), True

    def propose_reshape(self, x):
        return self.random.choice(
            [
                lambda: self.node("Unsqueeze", x, [self.axis(x)]),
                lambda: self.node("Squeeze", x, [self.axis(x)]),
                lambda: self.node("Flatten", x, axis=self.axis(x)),
                lambda: self.node("Reshape", x, self.node("Concat", self.size(), [-1], axis=0)),
                lambda: self.node("Reshape", x, self.node("Shape", self.pick()), allowzero=1),
                lambda: self.node("Expand", x, self.node("Shape", self.pick())),
                lambda: self.node("Tile", x, self.numbers.integers(1, 3, x.first.ndim)),
            ]
        )(), True

    def propose_cut(self, x):
        return self.random.choice(
            [
                lambda: self.node(
                    "Slice",
                    x,
                    self.bound(),
                    self.bound(),
                    [self.axis(x)],
                    [self.random.choice([1, 1, 2, -1])],
                ),
                lambda: self.node(
                    "Gather",
                    x,
                    self.random.choice([0, -1, [0, -1, 0], self.size()]),
                    axis=self.axis(x),
                ),
                lambda: self.node("Split", x, axis=self.axis(x), num_outputs=2, results=2),
                lambda: self.concat(x, self.pick(x.first.dtype), self.axis(x)),
                lambda: self.node(
                    "Pad",
                    x,
                    self.numbers.integers(0, 3, 2 * x.first.ndim),
                    mode=self.random.choice(["constant", "edge"]),
                ),
                lambda: self.node("Trilu", x, upper=self.random.randint(0, 1)),
            ]
        )(), True

    def propose_from_sizes(self, _):
        return self.node("Range", 0, self.node("Squeeze", self.size()), 1), True

    def propose_product(self, x):
        weights = self.quarters([x.first.shape[-1], self.random.choice([1, 3, 17])])
        return self.node(
            "MatMul", x, self.pick(np.float32) if self.random.random() < 0.5 else weights
        ), False

    def propose_window(self, x):
        spatial = x.first.ndim - 2
        assert spatial > 0
        channels = x.first.shape[1]
        kernel = [self.random.choice([1, 3]) for _ in range(spatial)]
        window = {
            "strides": [self.random.randint(1, 2)] * spatial,
            "pads": [size // 2 for size in kernel] * 2,
        }
        assert all(
            all(sample.shape[1:]) for sample in x.samples
        )  # A window needs something to cover.
        return self.random.choice(
            [
                lambda: self.node(
                    "Conv", x, self.quarters([4, channels, *kernel]), self.quarters([4]), **window
                ),
                lambda: self.node(
                    "Conv", x, self.quarters([channels, 1, *kernel]), group=channels, **window
                ),
                lambda: self.node(
                    "ConvTranspose", x, self.quarters([channels, 2, *kernel]), **window
                ),
                lambda: self.node(
                    self.random.choice(["MaxPool", "AveragePool"]), x, kernel_shape=kernel, **window
                ),
                lambda: self.node(
                    "BatchNormalization",
                    x,
                    *(np.abs(self.quarters([channels])) + 1 for _ in range(4)),
                ),
                lambda: self.node(
                    "Resize",
                    x,
                    "",
                    np.float32([1, 1] + [2] * spatial),
                    mode=self.random.choice(["nearest", "linear"]),
                ),
            ]
        )(), False

    def subgraph(self, parameters=()):
        """Grows a few nodes that may read any outer value. Gives them, and the last one's value."""
        assert self.depth < 2
        inner = copy.copy(self)
        inner.nodes, inner.values, inner.depth = [], [*self.values, *parameters], self.depth + 1
        inner.grow(self.random.randint(1, 3))
        self.read |= {value.name: value for value in self.values}
        return inner.nodes, inner.values[-1]

    def propose_if(self, _):
        arms = {}
        for name in ("then_branch", "else_branch"):
            nodes, result = self.subgraph()
            arms[name] = helper.make_graph(
                nodes, name, [], [declare(result.name, result.first.dtype)]
            )
        return self.node("If", self.node("Greater", self.size(), [2]), **arms), False

    def propose_loop(self, x):
        trip, going, state, again, row = (f"v{next(self.names)}" for _ in range(5))
        nodes, result = self.subgraph([Value(state, x.samples, False)])
        assert result.first.ndim == x.first.ndim  # Or the axes in the body may stop making sense.
        nodes += [
            helper.make_node("Identity", [going], [again]),
            helper.make_node("Size", [result.name], [row]),
        ]
        parameters = [
            declare(trip, np.int64, []),
            declare(going, bool, []),
            declare(state, x.first.dtype),
        ]
        results = [
            declare(again, bool, []),
            declare(result.name, x.first.dtype),
            declare(row, np.int64, []),
        ]
        trips = self.node("Squeeze", self.node("Min", self.node("Abs", self.size()), [3]))
        return self.node(
            "Loop",
            trips,
            True,
            x,
            body=helper.make_graph(nodes, "body", parameters, results),
            results=2,
        ), False
