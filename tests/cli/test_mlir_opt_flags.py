"""Flags and habits of mlir-opt."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import command, count

import skerry

OPT = Path(sys.executable).parent / "skerry-opt"
CONSTANTS = """func.func @f() {
  %0 = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %1 = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %2 = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %3 = arith.constant dense_resource<w> : tensor<1xi32> loc("model.py":1:2)
  return
}
{-# dialect_resources: {builtin: {w: "0x0400000001000000"}} #-}
"""


def output(*flags, stdin=CONSTANTS, **options):
    done = command(*flags, stdin=stdin, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("pipeline", "left"),
    [
        ("builtin.module(gpu.module(dce))", [1, 0, 1]),
        ("ml_program.func(dce)", [1, 1, 0]),
        ("gpu.module(func.func(dce))", [1, 0, 1]),
    ],
)
def test_a_pipeline_runs_only_at_its_anchor(pipeline, left):
    dead = "%0 = arith.constant 1 : i32"
    module = skerry.parse(f"""
      func.func @outer() {{ {dead} return }}
      "gpu.module"() ({{ func.func @inner() {{ {dead} return }} }}) {{sym_name = "g"}} : () -> ()
      ml_program.func @other() {{ {dead} ml_program.return }}""")
    skerry.run(module, pipeline)
    assert [count(op, "arith.constant") for op in module.body.ops] == left


def test_markers_split_the_input_and_join_the_output():
    text = "func.func @a() { return }\n// CUT\nfunc.func @a() { return }\n"
    assert output("--split-input-file=// CUT", stdin=text).count("// -----") == 1
    assert (
        output("--split-input-file=// CUT", "--output-split-marker=// X", stdin=text).count("// X")
        == 1
    )
    assert "//" not in output("--split-input-file=// CUT", "--output-split-marker=", stdin=text)


def test_only_expected_diagnostics_count():
    broken = "func.func @f() { return %missing : i32 }"
    assert command("--verify-diagnostics", stdin=broken).returncode == 1
    assert command("--verify-diagnostics=only-expected", stdin=broken).returncode == 0
    assert (
        command("--verify-diagnostics=only-expected", stdin="// expected-error {{no}}").returncode
        == 1
    )


def test_an_error_without_a_place_can_be_expected():
    text = "// expected-error@unknown {{runs no pipeline}}\n"
    assert output("--verify-diagnostics", "--inline=default-pipeline=cse", stdin=text) == ""


@pytest.mark.parametrize(("location", "status"), [("unknown", 0), ("#loc", 0), ('"named"', 1)])
def test_an_error_on_an_op_of_unknown_location_can_be_expected_there(location, status):
    text = f"""// expected-error@unknown {{{{has 0 operands}}}}
      func.func @f() -> i32 {{ return loc({location}) }}
      #loc = loc(unknown)"""
    assert command("--verify-diagnostics", stdin=text).returncode == status


def test_arguments_come_from_a_file(tmp_path):
    (tmp_path / "flags").write_text("'--pass-pipeline=builtin.module(dce, cse)'\n@more")
    (tmp_path / "more").write_text("--mlir-print-op-generic")
    assert output("@flags", cwd=tmp_path) == output("--dce", "--mlir-print-op-generic")
    (tmp_path / "more").write_text("@flags")
    assert "names itself" in command("@flags", stdin="", cwd=tmp_path).stderr


def test_locations_are_stripped():
    assert "model.py" in output("--mlir-print-debuginfo")
    assert 'loc("' not in output("--strip-debuginfo", "--mlir-print-debuginfo")


def test_dumps_go_to_a_tree(tmp_path):
    flags = ["--cse", "--dce", "--mlir-print-ir-after-all", f"--mlir-print-ir-tree-dir={tmp_path}"]
    assert command(*flags, stdin='module @"../m" {}').stderr == ""
    files = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.mlir"))
    assert files == ["builtin_module____m/0_cse.mlir", "builtin_module____m/1_dce.mlir"]


def test_long_resources_are_left_out():
    assert "0x04" in output("--mlir-elide-resource-strings-if-larger=20")
    assert "0x04" not in output("--mlir-elide-resource-strings-if-larger=19")


def test_the_size_from_which_constants_are_hexadecimal():
    flag = "--mlir-print-elementsattrs-with-hex-if-larger"
    assert output(f"{flag}=2").count('dense<"0x010000000200000003000000">') == 3
    assert output(f"{flag}=3") == output()
    long = f'"a.b"() {{v = dense<{list(range(200))}> : tensor<200xi32>}} : () -> ()'
    assert "198, 199]" in output(f"{flag}=-1", stdin=output(stdin=long))


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "link"])
def test_a_log_that_the_shell_appends_to_keeps_what_it_held(tmp_path, name):
    (tmp_path / "link").symlink_to("/dev/stdout")
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("a") as file:
        subprocess.run([OPT, "-o", name], input=b"", stdout=file, cwd=tmp_path, check=True)
    assert log.read_text() == "earlier\nmodule {\n}\n"


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_termination_leaves_no_temporary_file(tmp_path, stop):
    if signal.getsignal(stop) is signal.SIG_IGN:
        pytest.skip("the command would inherit that the signal is ignored")
    plugin = tmp_path / "slow.py"
    plugin.write_text(
        "import os, signal, skerry.formats.saving as saving\n"
        f"saving.write_module = lambda *_: os.kill(os.getpid(), {stop.value}) or signal.pause()\n"
    )
    done = command("--load", plugin, "-o", tmp_path / "out.mlir", stdin="", timeout=60)
    assert done.returncode == 128 + stop
    assert set(os.listdir(tmp_path)) - {"__pycache__"} == {"slow.py"}
