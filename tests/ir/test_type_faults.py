"""A type fault is a warning in the input, and an error if asked for or if a pass brings it in."""

import subprocess
import sys
import warnings

import pytest
from support import command

import skerry

VALID = """func.func @main(%a: tensor<2xf32>, %b: tensor<3xf32>) -> tensor<2xf32> {
  %0 = stablehlo.add %a, %a : tensor<2xf32>
  return %0 : tensor<2xf32>
}
"""
ADD = "stablehlo.add %a, %b : (tensor<2xf32>, tensor<3xf32>) -> tensor<2xf32>"
FAULTY = f"""func.func private @f(%a: tensor<2xf32>, %b: tensor<3xf32>) -> tensor<2xf32> {{
  %0 = {ADD}
  return %0 : tensor<2xf32>
}}
func.func @main(%a: tensor<2xf32>, %b: tensor<3xf32>) -> tensor<2xf32> {{
  %0 = call @f(%a, %b) : (tensor<2xf32>, tensor<3xf32>) -> tensor<2xf32>
  %1 = call @f(%0, %b) : (tensor<2xf32>, tensor<3xf32>) -> tensor<2xf32>
  %2 = stablehlo.multiply %1, %1 : tensor<2xf32>
  return %2 : tensor<2xf32>
}}
"""


def mismatch(module):
    main = module.functions[-1]
    main.body.terminator.previous.set_operand(1, main.body.arguments[1])


def test_a_fault_in_the_input_warns_once_with_its_line(tmp_path):
    with warnings.catch_warnings(record=True, action="always") as caught:
        module = skerry.parse(FAULTY)
        skerry.run(module, "inline,cse")
        skerry.save(module, tmp_path / "out.mlir")
    assert [warning.message.diagnostic.line for warning in caught] == [2]
    assert len(list(module.functions[-1].walk("stablehlo.add"))) == 2
    with pytest.raises(skerry.Error, match="has 2 and 3"):
        skerry.verify(module, strict=True)


def test_only_a_few_warnings_are_given():
    adds = "".join(f"%r{at} = {ADD}\n" for at in range(50))
    with pytest.warns(skerry.TypeWarning) as caught:
        module = skerry.parse(VALID.replace("  return", adds + "return"))
    assert len(caught) == 5
    assert "and 45 more" in caught[-1].message.diagnostic.message
    with pytest.raises(skerry.Error) as raised:
        skerry.verify(module, strict=True)
    assert len(raised.value.diagnostics) == 50


@pytest.mark.parametrize("text", [VALID, FAULTY])
def test_a_fault_that_a_pass_brings_in_names_the_pass_and_the_op(text):
    with warnings.catch_warnings(action="ignore"), pytest.raises(skerry.Error) as raised:
        skerry.run(skerry.parse(text), mismatch)
    fault, note = raised.value.diagnostics
    assert fault.message.startswith("'stablehlo.")
    assert "has 2 and 3" in fault.message
    assert "mismatch" in note.message


def test_a_pass_may_inherit_an_outdated_form_but_not_invent_one():
    def forget_rank(module):
        add = next(module.walk("stablehlo.add"))
        unranked = skerry.parse_type("tensor<*xf32>")
        skerry.Builder.after(add).create("stablehlo.abs", [add.result], [unranked])

    with pytest.raises(skerry.Error, match="needs ranked tensors"):
        skerry.run(skerry.parse(VALID), forget_rank)
    old = VALID.replace("  return", "  %1 = mhlo.abs %0 : tensor<2xf32>\n  return")
    assert "tensor<*xf32>" in str(skerry.run(skerry.parse(old), forget_rank))


def test_a_fault_made_by_hand_is_not_blamed_on_the_next_pass():
    module = skerry.parse(VALID)
    mismatch(module)
    with pytest.warns(skerry.TypeWarning, match="has 2 and 3"):
        skerry.run(module, "cse")


def test_a_change_inside_a_body_is_noticed():
    module = skerry.parse(
        """func.func @main(%a: tensor<2xf32>, %z: tensor<f32>, %i: tensor<i32>) {
          %0 = stablehlo.reduce(%a init: %z) applies stablehlo.add across dimensions = [0]
            : (tensor<2xf32>, tensor<f32>) -> tensor<f32>
          return
        }"""
    )
    next(module.walk("stablehlo.return")).set_operand(0, module.functions[0].body.arguments[2])
    with pytest.raises(skerry.Error, match=r"stablehlo\.reduce"):
        skerry.verify(module, strict=True)


@pytest.mark.parametrize(
    ("program", "arguments", "status", "severity"),
    [
        ("skerry-opt", ["--inline"], 0, "warning"),
        ("skerry-opt", ["--inline", "--verify-each=false"], 0, "warning"),
        ("skerry-opt", ["--strict"], 1, "error"),
        ("skerry", ["verify", "-"], 1, "error"),
    ],
)
def test_commands(program, arguments, status, severity):
    done = command(*arguments, program=program, stdin=FAULTY)
    assert done.returncode == status
    assert done.stderr.count(f":2:8: {severity}: 'stablehlo.add' op") == 1
    assert bool(done.stdout) == (status == 0)


def test_verify_is_silent_on_a_valid_module():
    done = command("verify", "-", program="skerry", stdin=VALID)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_rules_are_not_imported_without_hlo():
    code = "import skerry, sys; skerry.parse('func.func @f() { return }'); print(list(sys.modules))"
    assert "hlo" not in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_one_of_many_like_reductions_is_checked_again_when_its_body_changes():
    line = "stablehlo.reduce(%x init: %z) applies stablehlo.add across dimensions = [0] : (tensor<2xf32>, tensor<f32>) -> tensor<f32>"
    body = "\n".join(f"%{n} = {line}" for n in range(5))
    module = skerry.parse(
        f"func.func @f(%x: tensor<2xf32>, %z: tensor<f32>) {{\n{body}\nreturn\n}}"
    )
    last = list(module.walk("stablehlo.reduce"))[-1]
    last.body.terminator.set_operands(last.body.arguments)
    with pytest.raises(skerry.Error, match=r":6:\d+: error: 'stablehlo.reduce'"):
        skerry.verify(module, strict=True)
