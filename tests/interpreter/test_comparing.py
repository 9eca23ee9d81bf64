"""What a comparison of numbers must see, and what it must let pass."""

import numpy as np
import pytest
from support import ROOT

import skerry
from skerry.checker.numerics.comparing import compare_numbers
from skerry.frameworks import client, extras

T, SQUARE = "tensor<64xf32>", "tensor<8x8xf32>"


def program(*lines, type=T):
    """Each line is `name = op operands`, or `name = number`. The last one is the result."""
    body = []
    for line in lines:
        name, _, op, *operands = line.split()
        if op == "transpose":
            body.append(
                f"%{name} = stablehlo.{op} %{operands[0]}, dims = [1, 0] : ({type}) -> {type}"
            )
        elif operands:
            body.append(f"%{name} = stablehlo.{op} %{', %'.join(operands)} : {type}")
        else:
            body.append(f"%{name} = stablehlo.constant dense<{op}> : {type}")
    text = "\n".join([f"func.func @main(%x: {type}, %y: {type}) -> {type} {{", *body])
    return skerry.parse(f"{text}\nreturn %{name} : {type} }}")


@pytest.mark.jax
@pytest.mark.parametrize("type", [T, "tensor<64xbf16>"])
def test_a_small_step_in_the_wrong_direction(type):
    down, up = (
        program("c = 1.0e-5", "s = multiply c y", f"r = {op} x s", type=type)
        for op in ("subtract", "add")
    )
    found = compare_numbers(down, up)
    assert found.status == "different"
    assert (found.divergence.after.op.line, found.divergence.agreed.op.line) == (4, 3)
    (old,), (new,) = (skerry.execute(module, *found.witness) for module in (down, up))
    assert (
        found.mismatch.absolute == abs(old.astype(float) - new.astype(float))[found.mismatch.index]
    )


@pytest.mark.jax
def test_cancellation_is_no_difference_and_does_not_take_the_blame_for_one():
    factored = ["s = add x y", "d = subtract x y", "p = multiply s d"]
    expanded = ["a = multiply x x", "b = multiply y y", "p = subtract a b"]
    assert compare_numbers(program(*factored), program(*expanded)).status == "equivalent"
    rest = ["t = tanh p", "u = add t x", "r = negate u"]
    wrong = [line.replace("tanh", "sine") for line in rest]
    found = compare_numbers(program(*factored, *rest), program(*expanded, *wrong))
    assert found.divergence.before.op.name == "stablehlo.tanh"
    assert found.divergence.after.op.name == "stablehlo.sine"


@pytest.mark.jax
@pytest.mark.parametrize(
    "formula",
    [
        ["h = 0.5", "a = multiply x h", "t = tanh a", "b = multiply t h", "s = add b h"],
        ["c = 1.0", "e = exponential x", "a = add c e", "b = divide c a", "s = subtract c b"],
    ],
)
def test_saturation_is_rounding_unless_it_ends_in_an_infinity(formula):
    assert compare_numbers(program("s = logistic x"), program(*formula)).status == "equivalent"
    inputs = [np.linspace(-60, 0, 64, dtype="f")] * 2
    logarithms = program("s = logistic x", "r = log s"), program(*formula, "r = log s")
    assert compare_numbers(*logarithms, inputs=inputs).mismatch.after == "-inf"


@pytest.mark.jax
def test_another_layout_is_not_blamed_unless_it_is_the_fault():
    def divergence(before, after):
        return compare_numbers(*(program(*p, type=SQUARE) for p in (before, after))).divergence

    found = divergence(
        ["t = tanh x", "r = sine t"],
        ["a = transpose x", "t = tanh a", "c = cosine t", "r = transpose c"],
    )
    names = [value.op.name for value in (found.after, found.agreed, found.reordered)]
    assert names == ["stablehlo.cosine", "stablehlo.tanh", "stablehlo.transpose"]
    rest = ["t = tanh a", "r = add t y"]
    found = divergence(["a = negate x", *rest], ["n = negate x", "a = transpose n", *rest])
    assert (found.after.op.name, found.reordered) == ("stablehlo.transpose", None)


@pytest.mark.jax
def test_an_added_op_is_measured_against_its_operand():
    scaled = program("c = 1.01", "t = tanh x", "s = multiply t c", "r = add s y")
    found = compare_numbers(program("t = tanh x", "r = add t y"), scaled).divergence
    assert found.after.op.name == "stablehlo.multiply"
    assert found.error.relative == pytest.approx(0.01 / 1.01, rel=1e-3)


@pytest.mark.jax
def test_signatures_of_different_precision():
    lines = ["c = 0.1", "p = multiply x c", "r = add p y"]
    narrow = "tensor<64xbf16>"
    assert compare_numbers(program(*lines), program(*lines, type=narrow)).status == "equivalent"
    changed = program("c = 0.12", *lines[1:], type=narrow)
    assert compare_numbers(program(*lines), changed).status == "different"


@pytest.mark.jax
def test_in_narrow_floats_the_op_where_the_error_arises_is_named():
    narrow = "tensor<64xbf16>"

    def scaled(factor):
        return skerry.parse(f"""func.func @main(%x: {T}) -> {T} {{
          %n = stablehlo.convert %x : ({T}) -> {narrow}
          %t = stablehlo.tanh %n : {narrow}
          %c = stablehlo.constant dense<{factor}> : {narrow}
          %m = stablehlo.multiply %t, %c : {narrow}
          %s = stablehlo.sine %m : {narrow}
          %r = stablehlo.convert %s : ({narrow}) -> {T}
          return %r : {T}
        }}""")

    found = compare_numbers(scaled(1.5), scaled(1.515625))
    assert found.divergence.after.op.name == "stablehlo.multiply"


@pytest.mark.jax
def test_a_less_accurate_formula_is_different_and_a_more_accurate_one_is_not():
    exact, naive = program("r = log_plus_one x"), program("c = 1.0", "s = add c x", "r = log s")
    assert compare_numbers(exact, naive).status == "different"
    assert compare_numbers(naive, exact).status == "equivalent"


@pytest.mark.jax
def test_a_narrow_type_inside_is_a_change():
    rounded = skerry.parse(f"""func.func @main(%x: {T}, %y: {T}) -> {T} {{
      %n = stablehlo.convert %x : ({T}) -> tensor<64xf16>
      %w = stablehlo.convert %n : (tensor<64xf16>) -> {T}
      %r = stablehlo.add %w, %y : {T}
      return %r : {T}
    }}""")
    assert compare_numbers(program("r = add x y"), rounded).status == "different"
    inputs = [np.linspace(-9, 9, 64, dtype="f")] * 2
    assert compare_numbers(program("r = add x y"), rounded, inputs=inputs).status == "different"
    found = compare_numbers(program("r = add x y"), rounded, inputs=inputs, rtol=0.01, atol=1)
    assert found.status == "equivalent"


@pytest.mark.jax
@pytest.mark.parametrize(("element", "threshold"), [("f32", "37.5"), ("i32", "123456")])
def test_inputs_take_in_a_threshold(element, threshold):
    def test(direction):
        type = f"tensor<{element}>"
        return skerry.parse(f"""func.func @main(%x: {type}) -> tensor<i1> {{
          %c = stablehlo.constant dense<{threshold}> : {type}
          %r = stablehlo.compare {direction}, %x, %c : ({type}, {type}) -> tensor<i1>
          return %r : tensor<i1>
        }}""")

    found = compare_numbers(test("GT"), test("GE"))
    assert (found.status, found.witness) == ("different", [float(threshold)])


@pytest.mark.jax
def test_zeros_show_nothing_so_other_inputs_are_tried():
    zeros = [np.zeros(64, "f")] * 2
    product, total = program("r = multiply x y"), program("r = add x y")
    assert compare_numbers(product, total, inputs=zeros).status == "different"
    assert compare_numbers(product, total, inputs={"y": [2] * 64, "x": [2] * 64}).runs == 1
    found = compare_numbers(product, product, inputs=zeros)
    assert found.status == "equivalent"
    assert "so seeded ones were tried" in found.notes[0]
    nothing = program("r = subtract x x")
    assert compare_numbers(nothing, nothing).status == "undecided"


@pytest.mark.jax
def test_a_changed_epsilon_is_traced_to_the_first_layer_norm():
    text = (ROOT / "tests" / "models" / "gpt.mlir").read_text()
    changed = skerry.parse(text.replace("9.99999997E-7", "1.0e-3"))
    inputs = ROOT / "tests" / "models" / "gpt.in.npz"
    lines = str(skerry.check(skerry.parse(text), changed, execute=True, inputs=inputs)).split("\n")
    assert lines[1].startswith("  first op to diverge: 'stablehlo.add'")
    assert lines[2] == "    layer: GPT/Block_0/LayerNorm_0/add"


def test_a_loop_that_never_ends_is_given_up():
    module = skerry.parse("""func.func @main(%p: tensor<i1>) -> tensor<i1> {
      %r = stablehlo.while(%q = %p) : tensor<i1>
      cond { stablehlo.return %q : tensor<i1> } do { stablehlo.return %q : tensor<i1> }
      return %r : tensor<i1>
    }""")
    found = compare_numbers(module, module)
    assert found.status == "undecided"
    assert "was stopped after 2,000 trips" in found.notes[0]


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(extras, "is_installed", lambda extra: False)
    monkeypatch.setitem(client._workers, "jax", client._Worker("jax"))
    found = compare_numbers(program("r = add x y"), program("r = add y x"))
    assert (found.status, found.missing_extra) == ("undecided", "jax")


def test_a_pass_may_add_public_functions():
    same = f"func.func @NAME(%x: {T}) -> {T} {{ return %x : {T} }}"
    before = same.replace("NAME", "model")
    after = same.replace("NAME", "part") + before
    assert compare_numbers(skerry.parse(before), skerry.parse(after)).status == "equivalent"


@pytest.mark.jax
@pytest.mark.parametrize("element", ["f32", "bf16"])
def test_products_of_matrices_may_be_regrouped_but_not_swapped(element):
    type = f"tensor<128x128x{element}>"

    def products(first, second):
        return skerry.parse(f"""func.func @main(%a: {type}, %b: {type}, %c: {type}) -> {type} {{
          %t = stablehlo.dot {first} : ({type}, {type}) -> {type}
          %r = stablehlo.dot {second} : ({type}, {type}) -> {type}
          return %r : {type}
        }}""")

    left = products("%a, %b", "%t, %c")
    assert compare_numbers(left, products("%b, %c", "%a, %t")).status == "equivalent"
    assert compare_numbers(left, products("%c, %b", "%a, %t")).status == "different"
