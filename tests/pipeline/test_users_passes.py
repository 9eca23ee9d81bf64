"""Passes, options and op records that users write."""

import functools
import os
import pickle
import shlex
import textwrap
from collections.abc import Sequence

import pytest
from support import command, count

import skerry

TEXT = """func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  %b = "tf.Sub"(%a, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %b : tensor<f32>
}
"""
PLUGIN = '''
    import skerry

    @skerry.register_pass("tag")
    def tag(module, *, label: str = "none", times: int = 1):
        """Tag each negation."""
        for op in module.walk("tf.Neg"):
            op.attributes["tag"] = label * times

    @skerry.register_pass("explode")
    def explode(module):
        next(module.walk("tf.Neg")).erase()

    @skerry.register_op("vendor.gelu", syntax="$operand(? fast$unit(fast)?)$attrs : $same_type", pure=True)
    def verify_gelu(op):
        if op.result.type.element.text != "f32":
            raise op.error("works on f32 only")
'''
GELU = "func.func @f(%x: tensor<f32>) {\n  %0 = vendor.gelu %x fast : tensor<f32>\n  return\n}"


@pytest.fixture
def plugin(tmp_path):
    path = tmp_path / "my_pass.py"
    path.write_text(textwrap.dedent(PLUGIN))
    return path


def swap_operands(module):
    op = next(module.walk("tf.Sub"))
    op.set_operands(reversed(op.operands))


def test_load_gives_a_flag_with_options_and_help(plugin):
    assert (
        'tag = "a ba b"'
        in command("--tag=label='a b' times=2", "--load", plugin, stdin=TEXT).stdout
    )
    assert "Tag each negation." in command("--load", plugin, "--list-passes").stdout


def test_a_users_op_has_syntax_a_verifier_and_effects(plugin):
    assert (
        "%0 = vendor.gelu %arg0 fast : tensor<f32>" in command("--load", plugin, stdin=GELU).stdout
    )
    assert "gelu" not in command("--load", plugin, "--dce", stdin=GELU).stdout
    assert (
        "2:8: error: 'vendor.gelu' op works on f32"
        in command("--load", plugin, stdin=GELU.replace("f32", "f16")).stderr
    )


def test_an_entry_point_brings_passes_and_ops(plugin):
    metadata = plugin.parent / "my_pass-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: my_pass\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[skerry.passes]\nmine = my_pass\n")
    environment = {**os.environ, "PYTHONPATH": str(plugin.parent)}
    assert 'tag = "none"' in command("--tag", stdin=TEXT, env=environment).stdout
    assert "vendor.gelu" in command(stdin=GELU, env=environment).stdout


def test_an_exception_gives_the_pass_the_users_frames_and_a_replay(plugin, tmp_path):
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    done = command("--load", plugin, "--tag=times=3", "--explode", stdin=TEXT, env=environment)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("error: pass 'explode' raised an exception\nTraceback")
    assert done.stderr.count('File "') == 1
    assert 'my_pass.py", line 12, in explode' in done.stderr
    assert "still used by <tf.Sub" in done.stderr
    replay = shlex.split(done.stderr.rpartition("replay it with: ")[2])
    again = command(*replay[1:], env=environment)
    assert again.stderr.splitlines()[:3] == done.stderr.splitlines()[:3]


def test_a_plugin_that_cannot_load_shows_why(plugin):
    plugin.write_text("import skerry\n1 / 0\n")
    done = command("--load", plugin, stdin=TEXT)
    assert done.returncode == 1
    assert "line 2" in done.stderr
    assert "ZeroDivisionError" in done.stderr


def test_in_python_the_reproducer_holds_the_module_from_before_the_pass():
    def half_done(module):
        swap_operands(module)
        raise ValueError("midway")

    with pytest.raises(skerry.PassError, match="ValueError: midway") as caught:
        skerry.run(skerry.parse(TEXT), half_done)
    assert (caught.value.pass_name, type(caught.value.__cause__)) == ("half_done", ValueError)
    assert str(skerry.load(caught.value.reproducer)).startswith(str(skerry.parse(TEXT)))
    os.remove(caught.value.reproducer)


def test_the_guilty_pass_is_named():
    skerry.run(skerry.parse(TEXT), swap_operands)
    with pytest.raises(skerry.Error, match="pass 'swap_operands' changed what the program does"):
        skerry.run(skerry.parse(TEXT), ["cse", swap_operands, "dce"], check=True)

    def misplace(module):
        next(module.walk("tf.Sub")).move_before(next(module.walk("tf.Neg")))

    with pytest.raises(skerry.Error, match=r"(?s)does not dominate.*pass 'misplace' left"):
        skerry.run(skerry.parse(TEXT), misplace)


def test_options_from_text_and_from_python():
    seen = []

    @skerry.register_pass("note-options")
    def note(
        module, *, on: bool = False, rate=0.5, names: Sequence[str] = (), limit: int | None = None
    ):
        seen.append((on, rate, tuple(names), limit))

    module = skerry.parse(TEXT)
    skerry.run(
        module, "note-options{on rate=2 names=a,b limit=3}, note-options{names={c,d} on=false}"
    )
    skerry.run(module, "--note-options=limit=1 --note-options", rate=1.5)
    assert seen == [
        (True, 2.0, ("a", "b"), 3),
        (False, 0.5, ("c", "d"), None),
        (False, 1.5, (), 1),
        (False, 1.5, (), None),
    ]
    with pytest.raises(skerry.Error, match="no pass of this pipeline has the option 'speed'"):
        skerry.run(module, "note-options", speed=1)


def test_an_inner_module_anchor_selects_the_nested_modules():
    module = skerry.parse(f"{TEXT}module @inner {{\n{TEXT}}}")
    skerry.run(module, "builtin.module(builtin.module(tf-group-by-dialect))")
    assert [op.enclosing("builtin.module") is module for op in module.walk("func.call")] == [False]


def test_built_in_names_are_taken():
    with pytest.raises(skerry.Error, match="built-in pass"):
        skerry.register_pass("cse")
    with pytest.raises(skerry.Error, match="built-in op"):
        skerry.register_op("tf.Neg")
    with pytest.raises(skerry.Error, match=r"no directive \$typo"):
        skerry.register_op("vendor.typo", syntax="$typo")


def test_patterns_run_to_a_fixed_point_and_sweep_up():
    def subtraction_to_addition(op, builder):
        left, right = op.operands
        negated = builder.create("tf.Neg", [right], [right.type])
        return builder.create("tf.AddV2", [left, negated.result], op.result_types)

    def double_negation(op, builder):
        inner = op.operands[0].op
        return inner.operands[0] if inner and inner.name == "tf.Neg" else None

    module = skerry.parse(TEXT.replace("%a, %x", "%x, %a"))
    assert (
        skerry.apply_patterns(
            module, {"tf.Sub": subtraction_to_addition, "tf.Neg": double_negation}
        )
        == 2
    )
    assert count(module, "tf.*") == 1
    assert '"tf.AddV2"(%arg0, %arg0)' in str(module)


def test_patterns_that_never_settle_are_stopped():
    with pytest.raises(skerry.Error, match="do not settle"):
        skerry.apply_patterns(
            skerry.parse(TEXT), {"tf.Neg": lambda op, builder: builder.insert(op.clone())}
        )


def test_patterns_match_globs_and_may_replace_the_op_themselves():
    def forward(op, builder):
        op.replace_with(op.operands[0])

    module = skerry.parse(TEXT)
    assert (
        skerry.apply_patterns(module, {"tf.Sub": lambda op, builder: None, "tf.S*": forward}) == 1
    )
    assert [op.name for op in module.walk("tf.*")] == ["tf.Neg"]


def test_any_callable_has_options():
    seen = []

    def note(module, *, size: int = 1, label="a"):
        seen.append(size)

    class Noter:
        def __call__(self, module, *, size: int = 1):
            seen.append(size)

    passes = [functools.partial(note, label="b"), Noter(), Noter().__call__, functools.cache(note)]
    skerry.run(skerry.parse(TEXT), passes, size="3")
    assert seen == [3, 3, 3, 3]
    with pytest.raises(skerry.Error, match="option 'size' of 'note' needs an integer, not 'big'"):
        skerry.run(skerry.parse(TEXT), passes, size="big")


def test_the_items_of_a_list_option_have_their_declared_type():
    seen = []

    @skerry.register_pass("note-sizes")
    def note(module, *, sizes: list[int] | None = None, rate: "None | float" = None):  # noqa: RUF036
        seen.append((sizes, rate))

    skerry.run(skerry.parse(TEXT), "note-sizes{sizes=1,2 rate=3}")
    assert seen == [((1, 2), 3.0)]
    with pytest.raises(skerry.Error, match="needs an integer for each item"):
        skerry.run(skerry.parse(TEXT), "note-sizes{sizes=1,b}")


def test_a_pass_whose_work_would_be_lost_is_an_error():
    def generator(module):
        yield module

    skerry.run(skerry.parse(TEXT), lambda module: module)
    with pytest.raises(skerry.Error, match="returned a new module"):
        skerry.run(skerry.parse(TEXT), lambda module: module.clone())
    with pytest.raises(skerry.Error, match="'generator' never ran"):
        skerry.run(skerry.parse(TEXT), generator)


def test_the_error_of_an_unregistered_pass_pickles_and_is_replayed_from_python():
    def divide(module):
        return 1 / 0

    with pytest.raises(
        skerry.PassError, match=r"skerry.run\(skerry.load\(.*\), divide\)"
    ) as caught:
        skerry.run(skerry.parse(TEXT), divide)
    os.remove(caught.value.reproducer)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.pass_name) == (str(caught.value), "divide")


@pytest.mark.parametrize("name", ["run", "check", "partition", "save", "to_callable"])
def test_a_path_in_place_of_a_module_gets_advice(name):
    with pytest.raises(skerry.Error, match=f"{name} takes a Module, not str: use load"):
        getattr(skerry, name)("a.mlir", "b.mlir")


@pytest.mark.parametrize("words", [["stats"], ["view"], ["extract", "--function", "f"]])
def test_every_command_loads_users_ops(plugin, words):
    done = command(*words, "-", "--load", plugin, program="skerry", stdin=GELU)
    assert "vendor.gelu" in done.stdout


def test_a_pass_cannot_hide_behind_a_flag(plugin):
    plugin.write_text("import skerry\nskerry.register_pass('check')(print)\n")
    assert "--check is a flag" in command("--load", plugin, stdin=TEXT).stderr


def test_an_exception_in_a_verifier_points_at_the_op_and_at_the_users_line(plugin):
    plugin.write_text("import skerry\nskerry.register_op('v.x')(lambda op: 1 / 0)\n")
    message = command("--load", plugin, stdin='"v.x"() : () -> ()').stderr
    assert message.startswith("<stdin>:1:1: error: 'v.x' op made its verifier raise")
    assert message.count('File "') == 1
    assert 'my_pass.py", line 2' in message
