"""A loop and a call that are registered through the public API work with every tool."""

import re

import pytest
from support import command, count

import skerry

REGISTRATION = """
import skerry

skerry.register_op("own.repeat", control=skerry.Loop())
skerry.register_op("own.again", control=skerry.Loop(("test", "step")))
skerry.register_op("own.choose", control=skerry.Branch())
skerry.register_op("own.invoke", control=skerry.Call("target"))
skerry.register_op("own.alias", forwards=True)
skerry.register_op("own.ticket", pure=True, owns_state=True)
skerry.register_op("own.done", terminator=True)
"""
exec(REGISTRATION)

F, B, R = "tensor<f32>", "tensor<i1>", "tensor<!tf_type.resource<tensor<f32>>>"
PROGRAM = f"""
func.func @main(%x: {F}, %spare: {F}, %v: {R}, %w: {R}) -> {F} {{
  %loop:3 = "own.repeat"(%x, %spare, %v) ({{
  ^bb0(%a: {F}, %b: {F}, %h: {R}):
    %more = stablehlo.compare LT, %a, %x : ({F}, {F}) -> {B}
    "own.done"(%more) : ({B}) -> ()
  }}, {{
  ^bb0(%a: {F}, %b: {F}, %h: {R}):
    %sine = stablehlo.sine %a : {F}
    %next = "own.invoke"(%h, %sine) {{target = @store}} : ({R}, {F}) -> {F}
    "own.done"(%next, %b, %h) : ({F}, {F}, {R}) -> ()
  }}) : ({F}, {F}, {R}) -> ({F}, {F}, {R})
  %same = "own.alias"(%v) : ({R}) -> {R}
  %of_v = "tf.ReadVariableOp"(%same) : ({R}) -> {F}
  %of_w = "tf.ReadVariableOp"(%w) : ({R}) -> {F}
  return %loop#0 : {F}
}}
func.func private @store(%h: {R}, %y: {F}) -> {F} {{
  "tf.AssignVariableOp"(%h, %y) : ({R}, {F}) -> ()
  %cosine = stablehlo.cosine %y : {F}
  return %cosine : {F}
}}
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "ops.py").write_text(REGISTRATION)
    (tmp_path / "in.mlir").write_text(PROGRAM)
    return tmp_path


def test_inlining():
    module = skerry.run(skerry.parse(PROGRAM), "inline", check=True)
    assert (count(module, "own.invoke"), len(module.functions)) == (0, 1)
    assert next(module.walk("stablehlo.cosine")).parent.name == "own.repeat"


def test_effects_follow_the_handle_through_the_loop_and_the_call():
    module = skerry.parse(PROGRAM)
    loop, _, of_v, of_w, _ = module.functions[0].body.ops
    effects = skerry.Effects(module)
    assert (effects.conflict(loop, of_v), effects.conflict(loop, of_w)) == (True, False)


def test_a_loop_of_functions_has_their_effects():
    module = skerry.parse(f"""
      func.func @main(%v: {R}, %w: {R}) {{
        %0 = "own.again"(%v) {{test = @test, step = @step}} : ({R}) -> {R}
        %1 = "tf.ReadVariableOp"(%0) : ({R}) -> {F}
        %2 = "tf.ReadVariableOp"(%w) : ({R}) -> {F}
        return
      }}
      func.func private @test(%h: {R}) -> {B} {{
        %0 = "tf.VarIsInitializedOp"(%h) : ({R}) -> {B}
        return %0 : {B}
      }}
      func.func private @step(%h: {R}) -> {R} {{
        %0 = "tf.ReadVariableOp"(%h) : ({R}) -> {F}
        "tf.AssignAddVariableOp"(%h, %0) : ({R}, {F}) -> ()
        return %h : {R}
      }}""")
    loop, of_v, of_w, _ = module.functions[0].body.ops
    effects = skerry.Effects(module)
    assert (effects.conflict(loop, of_v), effects.conflict(loop, of_w)) == (True, False)


@pytest.mark.parametrize(("inline", "sizes"), [(True, [2]), (False, [1, 1])])
def test_partitioning_goes_into_the_body_and_the_callee(inline, sizes):
    module = skerry.parse(PROGRAM)
    summary = skerry.partition(module, lambda op: op.name.endswith("sine"), inline=inline)
    assert [partition.size for partition in summary] == sizes
    assert skerry.check(skerry.parse(PROGRAM), module)


def test_conditionals_merge_and_state_owners_do_not():
    branch = f"""%{{0}} = "own.choose"(%p) ({{{{ "own.done"(%x) : ({F}) -> () }}}}, {{{{
        %t = "own.ticket"() : () -> {F}
        "own.done"(%t) : ({F}) -> () }}}}) : ({B}) -> {F}"""
    module = skerry.parse(f"""func.func @main(%p: {B}, %x: {F}) -> ({F}, {F}) {{
        {branch.format("a")}
        {branch.format("b")}
        return %a, %b : {F}, {F} }}""")
    skerry.run(module, "cse,merge-conditionals,cse")
    assert (count(module, "own.choose"), count(module, "own.ticket")) == (1, 2)


def test_reducing_drops_what_the_loop_and_the_call_pass_for_nothing(files):
    test = files / "test.sh"
    needed = ("own.repeat", "own.invoke", "stablehlo.cosine")
    test.write_text("#!/bin/sh\n" + " && ".join(f'grep -q {name} "$1"' for name in needed))
    test.chmod(0o755)
    line = ["reduce", "in.mlir", "--load", "ops.py", "--test", f"{test} {{}}", "-o", "out.mlir"]
    done = command(*line, program="skerry", cwd=files)
    assert done.returncode == 0, done.stderr
    reduced = skerry.load(files / "out.mlir")
    assert next(reduced.walk("own.repeat")).operands == ()
    assert "resource" not in str(reduced)


def test_viewing_names_the_regions_and_wires_the_carried_values(files):
    done = command(
        "view", "in.mlir", "--load", "ops.py", "-o", "out.dot", program="skerry", cwd=files
    )
    assert done.returncode == 0, done.stderr
    dot = (files / "out.dot").read_text()
    assert re.search(r"label=\W*condition", dot)
    assert re.search(r"label=\W*body", dot)
    assert "@store" in dot


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{target = @store}", "", "must name functions in target"),
        ("@store}", "@missing}", "does not reference a valid function"),
        (
            f"(%next, %b, %h) : ({F}, {F}, {R})",
            f"(%next, %b) : ({F}, {F})",
            "gives argument 2 of body 0 no value",
        ),
    ],
)
def test_an_op_that_does_not_fit_its_declaration_is_refused(old, new, message):
    with pytest.raises(skerry.Error, match=message):
        skerry.parse(PROGRAM.replace(old, new))
