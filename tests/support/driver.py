"""Drives vmc and vmrun as a user would."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

ROOT = Path(__file__).parents[2]

needs_plain_build = pytest.mark.skipif(
    "asan" in os.getenv("LD_PRELOAD", ""), reason="needs a build without sanitizers"
)


def parse(graph, opset=19, functions="", **initializers):
    """A model from ONNX's text syntax, with arrays as its initializers."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} model {graph} {functions}")
    for name, array in initializers.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return model


class Tools:
    def __init__(self, binaries, folder):
        self.binaries = binaries
        self.folder = folder

    def start(self, tool, *arguments, wrapper=(), **options):
        command = [*wrapper, self.binaries / tool, *map(str, arguments)]
        # Unlike Python, the tools are checked for leaks.
        options.setdefault("env", os.environ | {"ASAN_OPTIONS": ""})
        return subprocess.run(command, cwd=self.folder, capture_output=True, timeout=100, **options)

    def in_container(self, group, files, *command):
        """Shows the tool made-up control groups, in a mount namespace of its own."""
        unshare = ["unshare", "--mount", "--map-root-user"]
        if subprocess.run([*unshare, "true"]).returncode != 0:
            pytest.skip("namespaces are not allowed")
        for name, text in {**files, "own": group}.items():
            (self.folder / "groups" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / "groups" / name).write_text(text + "\n")
        script = (
            'mount -B groups /sys/fs/cgroup && mount -B groups/own /proc/$$/cgroup && exec "$@"'
        )
        return self.start(*command, wrapper=[*unshare, "sh", "-c", script, "sh"])

    def ok(self, tool, *arguments, **options):
        result = self.start(tool, *arguments, **options)
        assert result.returncode == 0, result.stderr.decode()
        return result.stdout.decode()

    def error(self, kind, tool, *arguments, **options):
        result = self.start(tool, *arguments, **options)
        message = result.stderr.decode()
        assert result.returncode == 1, message
        assert message.startswith(f"{tool}: {kind}: ")
        return message

    def save(self, model):
        onnx.save(model, self.folder / "model.onnx")
        return "model.onnx"

    def compile(self, model, *flags):
        self.ok("vmc", self.save(model), *flags)
        return "model.vmexe"

    def run(self, *inputs):
        np.savez(self.folder / "in.npz", *inputs)
        self.ok("vmrun", "model.vmexe", "--output=out.npz", *["--input=in.npz"][: len(inputs)])
        with np.load(self.folder / "out.npz") as outputs:
            return list(outputs.values())


def model_of(inputs, nodes, opset=22, outputs="y", **weights):
    used = {name: value for name, value in weights.items() if re.search(rf"[( ]{name}[,)]", nodes)}
    model = parse(f"({inputs}) => (float y) {{ {nodes} }}", opset, **used)
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs.split())
    return model
