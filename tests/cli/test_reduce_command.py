"""`skerry reduce`: its tests, their processes, and its output."""

import os
import signal
import subprocess
import sys
import time

import pytest
from support import DUMPS, command, count

import skerry

TOWERS = DUMPS / "tpu_towers.cluster.mlir"
TWO_OPS = 'func.func @f() { "my.a"() : () -> ()  "my.b"() : () -> ()  return }'

LAYER = """func.func @f(%x: tensor<4xf32>, %axis: tensor<i32>) -> tensor<4xf32> {
  %0 = "tf.Abs"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %1 = "tf.Tanh"(%0) : (tensor<4xf32>) -> tensor<4xf32>
  %2 = "tf.Mean"(%1, %axis) : (tensor<4xf32>, tensor<i32>) -> tensor<f32>
  %3 = "tf.Sub"(%1, %2) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return %3 : tensor<4xf32>
}"""

FAULTY_PASSES = '''
import time
import skerry

@skerry.register_pass("crash")
def crash(module):
    """Raises one exception on a Mean, and another when there is none."""
    for op in module.walk("tf.Mean"):
        raise KeyError(op)
    raise ValueError

@skerry.register_pass("refuse")
def refuse(module):
    """Reports one error on a Mean, and another when there is none."""
    for op in module.walk("tf.Mean"):
        raise op.error(f"is refused in a module of {len(module.descendants())} ops")
    raise module.error("has no Mean")

@skerry.register_pass("miscompile")
def miscompile(module):
    """Swaps the operands of subtractions."""
    for op in module.walk("tf.Sub"):
        op.set_operands(op.operands[::-1])

@skerry.register_pass("invalidate")
def invalidate(module):
    """Puts a use before its definition."""
    for op in module.walk("tf.Tanh"):
        if op.operands[0].op is not None:
            op.move_before(op.operands[0].op)

@skerry.register_pass("hang")
def hang(module):
    """Never ends on a `my.b`."""
    for op in module.walk("my.b"):
        time.sleep(600)
'''


def reduce(*arguments, **options):
    return command("reduce", *arguments, program="skerry", timeout=120, **options)


@pytest.fixture
def passes(tmp_path):
    (tmp_path / "passes.py").write_text(FAULTY_PASSES)
    return f"--load={tmp_path / 'passes.py'}"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process_id):
    """An orphan stays a zombie in a container whose first process reaps nothing."""
    try:
        os.kill(process_id, 0)
        with open(f"/proc/{process_id}/stat") as status:
            return status.read().rpartition(") ")[2].startswith("Z")
    except ProcessLookupError:
        return True
    except FileNotFoundError:
        return False


@pytest.mark.parametrize("hole", ["{}", "'{}'", '"{}"'])
def test_the_file_name_is_quoted(tmp_path, hole):
    folder = tmp_path / "it's a $(dir); really"
    folder.mkdir()
    environment = {**os.environ, "TMPDIR": str(folder)}
    done = reduce("-", "--test", f"grep -q my.b {hole}", stdin=TWO_OPS, env=environment)
    assert [op.name for op in skerry.parse(done.stdout).walk("my.*")] == ["my.b"]
    assert done.stderr.startswith("reduced 4 ops to 3 in ")
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--test", "echo why {} >&2; exit 3"], "exits with status 3\nwhy"),
        (["--test", "true"], "needs {}"),
        (["--test", "sleep 600 # {}", "--timeout", "0.1"], "takes over 0.1 s on the input"),
        (["--failing-pass", "cse"], "not interesting, as Skerry prints it: every pass succeeds"),
        (["--failing-pass", "csee"], "did you mean '--cse'"),
        (["--failing-pass", ""], "names no pass"),
    ],
)
def test_bad_starts_are_explained_and_write_nothing(tmp_path, arguments, message):
    done = reduce("-", *arguments, "-o", tmp_path / "out.mlir", stdin=TWO_OPS)
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr
    assert not list(tmp_path.iterdir())


def test_a_check_that_is_undecided_is_not_said_to_find_no_difference(passes):
    unseen = LAYER.replace(" -> tensor<4xf32> {", " {").replace(
        "return %3 : tensor<4xf32>", "return"
    )
    done = reduce("-", passes, "--failing-pass", "miscompile", stdin=unseen)
    assert (done.returncode, "the checker cannot tell" in done.stderr) == (1, True), done.stderr


def test_the_input_is_never_overwritten(tmp_path):
    path = tmp_path / "in.mlir"
    path.write_text(TWO_OPS)
    assert "would overwrite" in reduce(path, "--test", "true {}", "-o", path).stderr
    assert path.read_text() == TWO_OPS


def test_a_slow_try_is_uninteresting_and_its_children_are_ended(tmp_path):
    test = "grep -q my.b {} || { sleep 600 & echo $! >> children; wait; }"
    done = reduce("-", "--test", test, "--timeout", "1", "-j", "4", stdin=TWO_OPS, cwd=tmp_path)
    assert "my.b" in done.stdout
    children = (tmp_path / "children").read_text().split()
    assert children
    wait_until(lambda: all(has_ended(int(child)) for child in children))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_keeps_the_best_so_far(tmp_path, stop):
    test = "grep -q tf.Mean {} || exit 1; test $(wc -l < {}) -gt 40 || { echo $$ > id; mv id stuck; exec sleep 600; }"
    line = [sys.executable, "-m", "skerry", "reduce", TOWERS, "--test", test, "-o", "out.mlir"]
    with subprocess.Popen(
        line,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        # A shell starts its background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until((tmp_path / "stuck").exists)
        process.send_signal(stop)
        assert process.wait(60) == 130
        assert b"Traceback" not in process.stderr.read()
    assert 0 < count(skerry.load(tmp_path / "out.mlir"), "tf.Mean") < 4
    wait_until(lambda: has_ended(int((tmp_path / "stuck").read_text())))


@pytest.mark.parametrize(
    ("pipeline", "symptom", "culprit", "most_ops"),
    [
        ("symbol-dce,crash", "pass 'crash' (number 2) raises KeyError at passes.py", "tf.Mean", 3),
        ("refuse", "pass 'refuse' fails: 'tf.Mean' op is refused", "tf.Mean", 3),
        ("invalidate", "pass 'invalidate' leaves the module invalid", "tf.Tanh", 4),
        pytest.param(
            "miscompile",
            "pass 'miscompile' changes what the program does",
            "tf.Sub",
            3,
            marks=pytest.mark.tensorflow,
        ),
    ],
)
def test_a_failing_pass_keeps_failing_in_the_same_way(passes, pipeline, symptom, culprit, most_ops):
    done = reduce("-", passes, "--failing-pass", pipeline, stdin=LAYER)
    assert symptom in done.stderr
    module = skerry.parse(done.stdout)
    assert count(module, culprit) == 1
    assert len(module.descendants()) <= most_ops


def test_a_hang_is_a_failure_too(passes):
    done = reduce("-", passes, "--failing-pass", "hang", "--timeout", "1", stdin=TWO_OPS)
    assert "reducing while it runs out of time" in done.stderr
    assert "my.b" in done.stdout
