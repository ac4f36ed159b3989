"""Relay's functions, types and text."""

import base64
import json
import re
import struct

import numpy as np
import pytest
from driver import ROOT
from numpy import float32, int32, int64

VECTOR = "Tensor[(?), float32]"
V = float32([1, 2, 3])


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("1 + 2 * 3 - 8 / 2 / 2", int32(5)),
        ("1 < 2 == 3 >= 4", np.False_),
        ("(3 - -2) * 2 != 10", np.False_),
        ("4294967296 + 1i64", int64(2**32 + 1)),
        (
            "(1i16, 200u8, 0.5f64, 1f16, 1e-02f, 2.5, -inff)",
            (
                np.int16(1),
                np.uint8(200),
                np.float64(0.5),
                np.float16(1),
                float32(0.01),
                float32(2.5),
                float32(-np.inf),
            ),
        ),
        ("%t = ((1, (2,)), ()); (%t.0.1.0, (3, 4).1)", (int32(2), int32(4))),
        ("let %x = 1; let %x = %x + 1; if (True) { let %x = 9; %x }; %x", None),
        ("let %x = 1; let %x = %x + 1; if (True) { let %x = 9; %x } else { 0 }; %x", int32(2)),
        ("(fn (%a, %b) { %a - %b })(5, 3)", int32(2)),
        ("%0 = (%1 = 4; let %f = fn () { %1 }; %f); %0() + 1", int32(5)),
        ("2147483647 + 1", int32(-(2**31))),
    ],
)
def test_expressions(relay, expression, expected):
    relay.check(
        f"def @main() {{ {expression} }}", [], "type_error" if expected is None else expected
    )


def test_globals_call_each_other_in_any_order_and_in_constant_stack(relay):
    text = """
    def @main(%n: int32) { @even(%n) }
    def @even(%n: int32) { if (%n == 0) { True } else { @odd(%n - 1) } }
    def @odd(%n: int32) { if (%n == 0) { False } else { @even(%n - 1) } }"""
    relay.check(text, [int32(300_001)], np.False_)


def test_recursion_that_is_not_a_tail_call_has_a_limit(relay):
    text = "def @main(%n: int64) { if (%n < 1i64) { 0i64 } else { @main(%n - 1i64) + %n } }"
    relay.check(text, [int64(1000)], int64(500_500))
    relay.check(text, [int64(10**6)], "resource_exhausted")


def test_ten_million_steps_wrap_around_and_take_no_memory(relay):
    relay.compile((ROOT / "bench/loop.relay").read_text())
    steps = 10**7
    total = int64(steps * (steps - 1) // 2).astype(int32)
    printed = relay.tools.ok("vmrun", "model.vmexe", "--input", steps, "--memory-limit", "1K")
    assert printed == f"output: int32[] = {total}\n"


def test_a_loop_over_tensors_takes_constant_memory(relay):
    text = f"""def @main(%n: int32, %x: {VECTOR}) {{
      let %loop = fn (%i, %a, %b) {{ if (%i < %n) {{ %loop(%i + 1, %b, %a + %x) }} else {{ %a }} }};
      %loop(0, %x, %x)
    }}"""
    relay.check(text, [int32(6), V], 4 * V)
    np.savez(relay.tools.folder / "in.npz", int32(200_000), V)
    assert "[100001, " in relay.tools.ok(
        "vmrun", "model.vmexe", "--input=in.npz", "--memory-limit=2K"
    )


def test_functions_are_arguments_results_and_fields(relay):
    unary = f"fn ({VECTOR}) -> {VECTOR}"
    text = f"""
    def @repeat(%f: {unary}, %n: int32, %x: {VECTOR}) -> {VECTOR} {{
      if (%n > 0) {{ @repeat(%f, %n - 1, %f(%x)) }} else {{ %x }}
    }}
    def @compose(%f: {unary}, %g: {unary}) {{ fn (%x: {VECTOR}) {{ %f(%g(%x)) }} }}
    def @double(%x: {VECTOR}) {{ %x * 2f }}
    def @main(%x: {VECTOR}, %n: int32, %c: bool) {{
      let %shift = fn (%v) {{ %v + %x }};
      let %mixed = @compose(@double, @compose(%shift, %shift));
      let %both = (%mixed, if (%c) {{ @double }} else {{ %shift }});
      (@repeat(@double, %n, %x), @repeat(%both.0, %n, %x), @repeat(%both.1, %n, %x))
    }}"""
    relay.check(text, [V, int32(2), True], (4 * V, 16 * V, 4 * V))
    relay.check(text, [V, int32(2), False], (4 * V, 16 * V, 3 * V))


def test_nested_loops_capture_from_every_level(relay):
    text = """def @main(%n: int32, %k: int32) {
      let %outer = fn (%i: int32, %sum: int32) {
        let %inner = fn (%j: int32, %s: int32) {
          if (%j < %i) { %inner(%j + 1, %s + %k) } else { %outer(%i + 1, %s) }
        };
        if (%i < %n) { %inner(0, %sum) } else { %sum }
      };
      %outer(0, 0)
    }"""
    relay.check(text, [int32(600), int32(3)], int32(3 * 600 * 599 // 2))


def test_calls_that_double_at_each_level_compile_to_little(relay):
    levels = [f"def @f{i}(%x: float32) {{ @f{i - 1}(@f{i - 1}(%x)) }}" for i in range(1, 41)]
    relay.compile(
        "def @f0(%x: float32) { %x + 1f }" + "".join(levels) + "def @main(%x: float32) { @f40(%x) }"
    )
    assert (relay.tools.folder / "model.vmexe").stat().st_size < 2**20


def test_fitting_is_checked_at_calls_and_annotations(relay):
    callee = "def @pair(%p: Tensor[(2), float32]) { %p }"
    narrowed = f"let %f: fn (Tensor[(2), float32]) -> {VECTOR} = fn (%y: {VECTOR}) {{ %y }}; %f(%x)"
    for body in ("@pair(%x)", "let %y: Tensor[(2), float32] = %x; %y", narrowed):
        text = f"{callee} def @main(%x: {VECTOR}) {{ {body} }}"
        relay.check(text, [V[:2]], V[:2])
        relay.check(text, [V], "shape_mismatch")


def test_what_the_optimizer_knows_does_not_refine_a_type(relay):
    text = f"""def @pick(%c: bool, %a: {VECTOR}, %b: {VECTOR}) {{ if (%c) {{ %a }} else {{ %b }} }}
    def @main(%c: bool, %x: {VECTOR}) {{ @pick(%c, zeros(shape=[2], dtype="float32"), %x) }}"""
    relay.check(text, [False, V], V)


def test_tuples_of_main_are_flattened(relay):
    relay.compile("def @main(%p: (int32, (bool,))) { (%p.1, %p.0) }")
    info = relay.tools.ok("vmrun", "model.vmexe", "--info")
    assert re.findall(r"  (\S+):", info) == ["p.0", "p.1.0", "output.0.0", "output.1"]


def test_params_bind_by_name(relay):
    text = (
        f"def @main(%layer.0.weight: Tensor[(3), float32], %x: {VECTOR}) {{ %x * %layer.0.weight }}"
    )
    weights = relay.tools.folder / "w.npz"
    np.savez(weights, **{"layer.0.weight": V})
    relay.compile(text, "--params", weights, "--shape", "x=1,?")
    np.testing.assert_array_equal(relay.tools.run(V[None])[0], [V * V])
    np.savez(weights, **{"layer.0.weight": V.astype(float)})
    assert "--params has Tensor[(3), float64]" in relay.refusal(
        "type_error", text, "--params", weights
    )
    np.savez(weights, wieght=V)
    assert "'wieght'" in relay.refusal("type_error", text, "--params", weights)


def metadata(array, **attributes):
    header = struct.pack("<QQiiiBBH", 0xDD5E40F096B4A13F, 0, 1, 0, array.ndim, 2, 32, 1)
    encoded = header + int64([*array.shape, array.nbytes]).tobytes() + array.tobytes()
    nodes = [
        {"type_key": ""},
        {
            "type_key": "Map",
            "keys": ["relay.attrs.GetValidCountsAttrs", "relay.Constant"],
            "data": [2, 3],
        },
        {"type_key": "Array", "data": [4]},
        {"type_key": "Array", "data": [5]},
        {"type_key": "relay.attrs.GetValidCountsAttrs", "attrs": attributes},
        {"type_key": "relay.Constant", "attrs": {"_checked_type_": "0", "data": "0", "span": "0"}},
    ]
    return "#[metadata]" + json.dumps(
        {"root": 1, "nodes": nodes, "b64ndarrays": [base64.b64encode(encoded).decode()]}
    )


def test_metadata_gives_constants_and_opaque_attributes(relay):
    text = """#[version = "0.0.5"]
    def @main() -> Tensor[(1), int32] {
      %0 = vision.get_valid_counts(meta[relay.Constant][0] /* ty=... */, 1.5f,
                                   meta[relay.attrs.GetValidCountsAttrs][0]);
      %0.0
    }"""
    section = metadata(V.reshape(1, 3, 1), id_index="-1", score_index="0", score_threshold="0")
    relay.check(text + section, [], int32([2]))
    assert "no constant 0" in relay.refusal("type_error", text)
    assert "malformed" in relay.refusal("type_error", text + section[:-9])
    assert "damaged" in relay.refusal("type_error", text + section.replace("P6G0", "AAAA"))


CLEAN = f"// Doublé\ndef @main(%x: {VECTOR}) {{\n  %x + %x  // twice\n}}\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("  ", "\t\t").encode(),
        CLEAN.rstrip().encode("cp1252"),
    ],
)
def test_text_compiles_the_same_however_it_is_saved(relay, saved):
    relay.compile(CLEAN)
    expected = (relay.tools.folder / "model.vmexe").read_bytes()
    relay.compile(saved)
    assert (relay.tools.folder / "model.vmexe").read_bytes() == expected


def test_an_error_shows_its_line_with_a_caret(relay):
    message = relay.refusal("type_error", "\ufeffdef @main() {\r\n\t/* é */ 1 + %y\r\n}")
    assert message.splitlines() == [
        "vmc: type_error: model.relay:2:14: %y is not defined",
        "\t/* é */ 1 + %y",
        "\t            ^",
    ]


@pytest.mark.parametrize(
    ("kind", "body", "column", "complaint"),
    [
        ("type_error", "%x + 1", 4, "add got int32 where it needs float32"),
        ("type_error", '%x + ones(shape=[2], dtype="float32")', 4, "3 and 2 do not broadcast"),
        ("type_error", "%x -1f", 4, "minus sign"),
        ("type_error", "%x %x", 4, "expected ';' or '}'"),
        ("type_error", "if (%x) { 1 } else { 2 }", 5, "expected bool"),
        ("type_error", "(%x,).1", 6, "has no field 1"),
        ("type_error", "%x(1)", 1, "cannot be called"),
        ("type_error", "@main()", 1, "takes 1 arguments"),
        ("type_error", "@absent(%x)", 1, "@absent is not defined"),
        ("type_error", "300i8", 1, "not a value of int8"),
        ("type_error", 'sum(%x, axis="a")', 1, "must list integers"),
        ("type_error", "exp(%x, %x)", 1, "takes 1 operands"),
        ("type_error", "let %f = fn () { %f() }; %f()", 10, "cannot be inferred"),
        ("type_error", "%x /* open", 4, "never ends"),
        ("type_error", "%x \u2212 %x", 4, "only ASCII"),
        ("unsupported", "exp(%x, fast=True)", 1, "attribute 'fast'"),
        ("unsupported", "tan(nn.fancy(%x))", 1, "nn.fancy, tan"),
        ("unsupported", "match (%x) { }", 1, "'match'"),
    ],
)
def test_errors_point_at_their_cause(relay, kind, body, column, complaint):
    message = relay.refusal(kind, f"def @main(%x: Tensor[(3), float32]) {{\n{body}\n}}")
    assert f"model.relay:2:{column}: " in message
    assert complaint in message


def test_utf_16_is_named(relay):
    assert "UTF-16" in relay.refusal("type_error", CLEAN.encode("utf-16"))


def test_a_failure_at_run_time_names_its_place(relay):
    relay.compile(f"def @main(%x: {VECTOR}) {{\n  reshape(%x, newshape=[2])\n}}")
    np.save(relay.tools.folder / "x.npy", V)
    assert "model.relay:2:3: " in relay.tools.error(
        "shape_mismatch", "vmrun", "model.vmexe", "--input=x.npy"
    )


def chained(first, link, count):
    return first + "".join(link.format(i=i, before=i - 1) for i in range(1, count + 1))


NESTINGS = {
    "brackets": lambda n: "(" * n + "%x" + ")" * n,
    "operators": lambda n: "exp(" * n + "%x" + ")" * n,
    "sums": lambda n: "%x" + " + %x" * n,
    "ifs": lambda n: "if (%x < 0f) { " * n + "%x" + " } else { 1f }" * n,
    "functions": lambda n: "let %f = fn () { " * n + "%x" + " }; %f()" * n,
    "types": lambda n: "let %f = fn (%y: " + "(" * n + ")" * n + ") { 1 }; %x",
    "lists": lambda n: "sum(%x, axis=" + "[" * n + "]" * n + ")",
    "tuples": lambda n: chained("%0 = %x;", "%{i} = (%{before},);", n) + "%x",
    "closures": lambda n: (
        chained("%0 = fn () { %x };", "%{i} = fn () {{ %{before}() }};", n) + f"%{n}()"
    ),
}


@pytest.mark.parametrize("form", NESTINGS)
def test_nesting_is_accepted_below_the_limit_and_refused_past_it(relay, form):
    relay.compile(f"def @main(%x: float32) {{ {NESTINGS[form](190)} }}")
    for depth in (210, 50_000):
        message = relay.refusal(
            "unsupported", f"def @main(%x: float32) {{ {NESTINGS[form](depth)} }}"
        )
        assert "limit of 200" in message
        assert len(message) < 1000


def test_functions_that_grow_without_end_are_refused(relay):
    text = """def @grow(%f: fn () -> int32, %n: int32) -> int32 {
      if (%n > 0) { @grow(fn () { %f() + %n }, %n - 1) } else { %f() }
    }
    def @main(%n: int32) { @grow(fn () { 0 }, %n) }"""
    relay.refusal("unsupported", text)
