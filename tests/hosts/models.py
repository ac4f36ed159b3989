"""Small models for the servers."""

import numpy as np
from driver import model_of, parse

WEIGHTS = np.random.default_rng(0).standard_normal((64, 4096)).astype(np.float32)


def projector():
    nodes = "p = MatMul(x, w) y = ReduceMax<keepdims=0>(p, axes)"
    return model_of("float[n, m, 64] x", nodes, w=WEIGHTS, axes=[1, 2])


def projected(x):
    return (x @ WEIGHTS).max(axis=(-2, -1))


def picker():
    """Its outputs' sizes depend on the data, and so do its errors."""
    nodes = "big = Greater(x, level) places = NonZero(big) picked = Gather(x, index)"
    return model_of("float[n] x, float level, int64 index", nodes, outputs="places picked")


def counter():
    graph = """(int64 trips) => (float y) {
        y = Loop(trips, "", one) <body = step (int64 i, bool go, float a) => (bool again, float b) {
            again = Identity(go)
            b = Add(a, one)
        }>
    }"""
    return parse(graph, one=np.float32(1))


def matrix(row):
    return np.random.default_rng(row).standard_normal((300, 64), np.float32)
