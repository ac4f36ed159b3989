"""Models of one operator each, on tiny, mid-sized, large and awkward shapes."""

from sweep import arithmetic, layers, movement

CASES = [*arithmetic.CASES, *movement.CASES, *layers.CASES]
