#!/usr/bin/env python3
"""Writes peaks.onnx and signal.npy.

The model smooths a signal of any length and finds the peaks above a threshold.
How many there are, and which branch runs, is known only at run time.
"""

from pathlib import Path

import numpy as np
import onnx
import onnx.parser

MODEL = """
<ir_version: 9, opset_import: ["": 19]>
peaks (float[samples] signal, float threshold)
    => (int64[count] positions, float[count] heights, float mean_height)
<float[1, 1, 5] window = {0.0625, 0.25, 0.375, 0.25, 0.0625},
 int64[2] leading = {0, 1}, int64[1] flat = {-1}, int64 zero = {0}>
{
    row = Unsqueeze(signal, leading)
    smooth = Conv<auto_pad = "SAME_UPPER">(row, window)
    nearby = MaxPool<kernel_shape = [15], auto_pad = "SAME_UPPER">(smooth)
    is_highest = Equal(smooth, nearby)
    is_high = Greater(smooth, threshold)
    is_peak = And(is_highest, is_high)
    mask = Reshape(is_peak, flat)
    found = NonZero(mask)
    positions = Reshape(found, flat)
    heights = Gather(signal, positions)
    count = Size(positions)
    any = Greater(count, zero)
    mean_height = If(any) <
        then_branch = some () => (float mean) { mean = ReduceMean<keepdims = 0>(heights) },
        else_branch = none () => (float nothing) { nothing = Constant<value_float = 0.0>() }
    >
}
"""


def main() -> None:
    folder = Path(__file__).parent
    onnx.save(onnx.parser.parse_model(MODEL), folder / "peaks.onnx")
    time = np.arange(200)
    bumps = {30: 1.0, 85: 0.25, 120: 2.0, 170: 0.75}
    signal = np.sum([height * np.exp(-(((time - at) / 4) ** 2)) for at, height in bumps.items()], 0)
    np.save(folder / "signal.npy", signal.astype(np.float32))


if __name__ == "__main__":
    main()
