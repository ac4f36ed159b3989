"""What ONNX Runtime's quantizer writes, and bfloat16."""

import re
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import onnx
import pytest
import vmexe
from comparison import (
    RANDOM,
    assert_matches_onnxruntime,
    both_levels,
    noise,
    unoptimized_onnxruntime,
)
from driver import model_of
from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic, quantize_static

WEIGHTS = dict(
    w1=noise(16, 3, 3, 3) / 3,
    w2=noise(16, 1, 3, 3) / 2,
    w3=noise(16, 8, 1, 1) / 2,
    b=noise(16) / 4,
    dense=noise(20, 32) / 2,
    shift=noise(20),
    last=noise(20, 6) / 2,
)
NETWORK = model_of(
    "float[n, 3, h, w] x",
    """c1 = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(x, w1, b) r1 = Relu(c1)
    p = MaxPool<kernel_shape = [2, 2]>(r1)
    c2 = Conv<group = 16, pads = [1, 1, 1, 1]>(p, w2, b) r2 = LeakyRelu<alpha = 0.2>(c2)
    c3 = Conv<group = 2>(r2, w3) sum = Add(c3, p) gate = Sigmoid(sum) gated = Mul(sum, gate)
    both = Concat<axis = 1>(gated, p) mean = AveragePool<kernel_shape = [2, 2]>(both)
    pooled = GlobalAveragePool(mean) flat = Flatten(pooled)
    g = Gemm<transB = 1>(flat, dense, shift) logits = MatMul(g, last) y = Softmax(logits)""",
    opset=19,
    **WEIGHTS,
)


def operators_in(tools, model, *flags):
    return re.findall(r"= ([a-z_]+)\(", tools.ok("vmc", tools.save(model), "--emit", "ir", *flags))


def quantized(tools, quantize, model, *arguments, **options):
    del model.opset_import[1:]
    quantize(tools.folder / tools.save(model), tools.folder / "q.onnx", *arguments, **options)
    return onnx.load(tools.folder / "q.onnx")


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("form", "activations", "weights"),
    [
        (QuantFormat.QDQ, QuantType.QInt8, QuantType.QInt8),
        (QuantFormat.QDQ, QuantType.QUInt8, QuantType.QUInt8),
        (QuantFormat.QOperator, QuantType.QUInt8, QuantType.QUInt8),
    ],
)
def test_static_quantization_runs_on_integer_kernels(
    tools, form, activations, weights, per_channel
):
    samples = iter([{"x": noise(4, 3, 12, 12)}] * 2)
    reader = SimpleNamespace(get_next=lambda: next(samples, None))
    model = quantized(
        tools,
        quantize_static,
        NETWORK,
        reader,
        form,
        per_channel=per_channel,
        activation_type=activations,
        weight_type=weights,
        # These convolutions get int8 weights, whose sums ONNX Runtime saturates without VNNI.
        reduce_range=form == QuantFormat.QOperator and per_channel,
    )
    products = [name for name in operators_in(tools, model) if re.search("conv|matmul", name)]
    assert products == [
        f"quantized_{name}" for name in ["conv", "depthwise_conv", "conv", "matmul", "matmul"]
    ]
    # A sum that is halfway between two steps may go either way.
    assert_matches_onnxruntime(model, [noise(2, 3, 11, 16)], [noise(1, 3, 7, 6)], atol=2 / 255)


@pytest.mark.parametrize("per_channel", [False, True])
def test_dynamic_quantization_runs_on_integer_kernels(tools, per_channel):
    model = quantized(
        tools, quantize_dynamic, NETWORK, per_channel=per_channel, weight_type=QuantType.QUInt8
    )
    operators = operators_in(tools, model)
    assert operators.count("dynamic_quantize") == 5
    assert not {"conv", "depthwise_conv", "conv_block", "matmul"} & set(operators)
    assert_matches_onnxruntime(model, [noise(2, 3, 11, 16)], atol=1e-3)


def test_a_dynamically_quantized_lstm_keeps_its_inputs_exact(tools):
    weights = {
        name: np.float32(RANDOM.integers(-127, 128, (2, 20, size)) / 128)
        for name, size in [("w", 4), ("r", 5)]
    }
    for array in weights.values():
        array[:, 0, 0] = 127 / 128
    model = model_of(
        "float[t, n, 4] x",
        'y = LSTM<hidden_size = 5, direction = "bidirectional">(x, w, r)',
        19,
        **weights,
    )
    small = quantized(tools, quantize_dynamic, model)
    assert "DynamicQuantizeLSTM" in [node.op_type for node in small.graph.node]
    feeds = {"x": noise(3, 2, 4)}
    for session in both_levels(small):
        np.testing.assert_allclose(
            session.run(None, feeds), unoptimized_onnxruntime(model).run(None, feeds), atol=1e-5
        )


def random_bytes(*shape):
    return RANDOM.integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize(
    "nodes",
    [
        "y = com.microsoft.DynamicQuantizeMatMul(x, w, scales, centres, bias)",
        "y = com.microsoft.MatMulIntegerToFloat(q, w, step, scales, zero, centres, bias)",
        "y = com.microsoft.QGemm<alpha = 0.5>(q, step, zero, w, scales, centres)",
        "c = Less(x, step) y = com.microsoft.QLinearWhere(c, q, step, zero, q, wide, zero, wide, zero)",
        "c = com.microsoft.QuantizeLinear(x, step, zero) y = com.microsoft.DequantizeLinear(c, step, zero)",
        "a = DequantizeLinear(q, step, zero) b = Transpose(a) y = MatMul(a, b)",
    ],
)
def test_other_quantized_operators(nodes):
    model = model_of(
        "float[n, 9] x, uint8[n, 9] q",
        nodes,
        19,
        w=random_bytes(9, 5),
        centres=random_bytes(5),
        scales=np.abs(noise(5)) / 99,
        bias=noise(5),
        step=np.float32(0.01),
        wide=np.float32(0.03),
        zero=np.uint8(77),
    )
    model.opset_import.add(domain="com.microsoft", version=1)
    assert_matches_onnxruntime(model, [noise(3, 9), random_bytes(3, 9)])


def test_a_quantized_table_stays_small():
    model = model_of(
        "int64[n] x",
        "t = DequantizeLinear(table, step) y = Gather(t, x)",
        table=random_bytes(1000, 100),
        step=np.float32(0.1),
    )
    assert len(vmexe.compile(model)) < 110_000
    assert_matches_onnxruntime(model, [np.int64([3, 999])])


def test_bfloat16_rounds_weights_and_inputs_and_sums_in_float32(tools):
    x, w = noise(7, 300), noise(300, 64)
    model = model_of("float[n, 300] x", "y = MatMul(x, w)", w=w)
    tools.compile(model, "--precision", "bf16")
    rounded = [array.astype(ml_dtypes.bfloat16).astype(np.float64) for array in (x, w)]
    np.testing.assert_allclose(tools.run(x)[0], rounded[0] @ rounded[1], atol=2e-5)
    assert len(vmexe.compile(model, precision="bf16")) < 0.55 * len(vmexe.compile(model))
    assert "-O0" in tools.error("unsupported", "vmc", "model.onnx", "--precision=bf16", "-O0")
    with pytest.raises(vmexe.OutOfRangeError, match="'f32' or 'bf16'"):
        vmexe.compile(model, precision="fp16")
