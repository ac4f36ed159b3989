"""Compiles and runs Relay text."""

import json
import re

import numpy as np


def type_of(array, dynamic=False):
    sizes = ", ".join("?" if dynamic else str(size) for size in array.shape)
    return f"Tensor[({sizes}), {array.dtype}]"


def written(value):
    return str(value) if isinstance(value, bool) or value is None else json.dumps(value)


class Relay:
    def __init__(self, tools):
        self.tools = tools

    def save(self, text):
        data = text if isinstance(text, bytes) else text.encode()
        (self.tools.folder / "model.relay").write_bytes(data)
        return "model.relay"

    def compile(self, text, *flags):
        self.tools.ok("vmc", self.save(text), *flags)

    def refusal(self, kind, text, *flags):
        return self.tools.error(kind, "vmc", self.save(text), *flags)

    def result_type(self, text):
        self.compile(text)
        info = self.tools.ok("vmrun", "model.vmexe", "--info")
        dtype, sizes = re.search(r"output: (\w+)\[(.*)\]", info).groups()
        while "(" in sizes:
            sizes = re.sub(r"\([^()]*\)", "?", sizes)
        return dtype, [int(size) if size.isdigit() else "?" for size in sizes.split(", ")]

    def check(self, text, inputs, expected, atol=0):
        """`expected` is the results, or the kind of error that compiling or running gives."""
        for level in ("-O0", "-O1"):
            if isinstance(expected, str):
                result = self.tools.start("vmc", self.save(text), level)
                if result.returncode == 0:
                    np.savez(self.tools.folder / "in.npz", *inputs)
                    result = self.tools.start("vmrun", "model.vmexe", "--input=in.npz")
                assert (result.returncode, result.stderr.decode().split(": ")[1:2]) == (
                    1,
                    [expected],
                )
                continue
            self.compile(text, level)
            wanted = expected if isinstance(expected, tuple) else (expected,)
            for got, want in zip(self.tools.run(*inputs), wanted, strict=True):
                if atol:
                    np.testing.assert_allclose(got, want, rtol=0, atol=atol, strict=True)
                else:
                    np.testing.assert_array_equal(got, want, strict=True)

    def check_call(self, op, operands, attributes, expected, atol=0, fixed=()):
        """With fixed shapes, and then with all but the operands in `fixed` made dynamic."""
        operands = [np.asarray(operand) for operand in operands]
        arguments = [f"%x{i}" for i in range(len(operands))]
        arguments += [f"{name}={written(value)}" for name, value in attributes.items()]
        for dynamic in (False, True):
            parameters = [
                f"%x{i}: {type_of(x, dynamic and i not in fixed)}" for i, x in enumerate(operands)
            ]
            self.check(
                f"def @main({', '.join(parameters)}) {{ {op}({', '.join(arguments)}) }}",
                operands,
                expected,
                atol,
            )
