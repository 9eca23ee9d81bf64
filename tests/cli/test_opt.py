"""The flags, messages and exit statuses of skerry-opt."""

import os
import pty
import select
import subprocess
import sys
from pathlib import Path

import pytest
from support import DUMPS, command

import skerry

SMALL = """func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32> loc("neg")
  return %a : tensor<f32>
}
"""
BROKEN = SMALL.replace("return %a", "return %b")
GROUPED = str(skerry.run(skerry.parse(SMALL), "tf-group-by-dialect"))
OPT = Path(sys.executable).parent / "skerry-opt"


@pytest.mark.parametrize(
    "flags",
    [
        ["--tf-group-by-dialect"],
        ["-tf-group-by-dialect", "-allow-unregistered-dialect", "-verify-each=false", "-"],
        ["--pass-pipeline=builtin.module(func.func(tf-group-by-dialect))"],
        ["-pass-pipeline", "tf-group-by-dialect{top-level=func,glue}"],
        ["--tf-group-by-dialect=top-level=func", "--check"],
    ],
)
def test_spellings_of_one_pipeline(flags):
    done = command(*flags, stdin=SMALL)
    assert (done.returncode, done.stdout, done.stderr) == (0, GROUPED, "")


def test_skerry_opt_is_also_a_subcommand():
    assert command("opt", "--tf-group-by-dialect", program="skerry", stdin=SMALL).stdout == GROUPED


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tf-merge-controlflow"], "did you mean '--tf-merge-control-flow'?"),
        (["--mlir-print-generic"], "did you mean '--mlir-print-op-generic'?"),
        (["--pass-pipeline=builtin.module(csee)"], "did you mean '--cse'?"),
        (["--canonicalise"], "did you mean '--canonicalize'?"),
        (["--torch:cse"], "write tensorflow:NAME or jaxlib:NAME"),
        (["--pass-pipeline=builtin.module(cse"], "lacks the ')'"),
        (["--tf-group-by-dialect=level=1"], "has no option 'level': its options are top-level"),
        (["--partition=min-size=big"], "needs an integer, not 'big'"),
        (["--mlir-elide-elementsattrs-if-larger=x"], "needs a count"),
        (["--run-reproducer"], "names no pipeline"),
        (["-o"], "needs a value"),
        (["-o", "/no/such/folder/out"], "cannot write '/no/such/folder/out'"),
        (["a", "b"], "expected one input"),
        (["absent.mlir"], "cannot read 'absent.mlir'"),
    ],
)
def test_a_bad_command_line_gets_one_line(flags, message):
    done = command(*flags, stdin=SMALL)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("error: ")
    assert message in done.stderr
    assert done.stderr.count("\n") == 1


def test_an_error_shows_its_line_and_leaves_the_output_file(tmp_path):
    (tmp_path / "out").write_text("old")
    done = command(
        "-o", "out", "--split-input-file", stdin=f"{SMALL}// -----\n{BROKEN}", cwd=tmp_path
    )
    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        "<stdin>:8:10: error: use of undeclared SSA value name '%b'",
        "  return %b : tensor<f32>",
        "         ^",
    ]
    assert (os.listdir(tmp_path), (tmp_path / "out").read_text()) == (["out"], "old")


def test_a_file_can_be_rewritten_in_place(tmp_path):
    path = tmp_path / "in.mlir"
    path.write_text(SMALL)
    assert command(path, "--tf-group-by-dialect", "-o", path).returncode == 0
    assert str(skerry.load(path)) == GROUPED
    assert 'loc("neg")' in path.read_text()


def test_verify_diagnostics_reports_both_kinds_of_mismatch():
    done = command("--verify-diagnostics", stdin="// expected-error @+1 {{never}}\n" + BROKEN)
    assert done.returncode == 1
    assert "unexpected error: use of undeclared" in done.stderr
    assert 'expected error "never" was not produced' in done.stderr


@pytest.mark.parametrize(
    ("flags", "titles"),
    [
        (["--mlir-print-ir-before-all"], ["Before cse", "Before tf-group-by-dialect"]),
        (["--mlir-print-ir-after-all"], ["After cse", "After tf-group-by-dialect"]),
        (["--mlir-print-ir-after-change"], ["After tf-group-by-dialect"]),
        (["--mlir-print-ir-after=cse"], ["After cse"]),
    ],
)
def test_dumps_between_passes_can_be_read_back(flags, titles):
    log = command("--cse", "--tf-group-by-dialect", *flags, stdin=SMALL).stderr
    headers = [line for line in log.splitlines() if "IR Dump" in line]
    assert headers == [f"// -----// IR Dump {title} //----- //" for title in titles]
    assert command("--split-input-file", stdin=log).stdout.count("@main") == len(titles)


def test_printing_flags():
    assert '"func.return"(%0)' in command("--mlir-print-op-generic", stdin=SMALL).stdout
    assert '= loc("neg")' in command("--mlir-print-debuginfo", stdin=SMALL).stdout
    local = command("--mlir-print-debuginfo", "--mlir-print-local-scope", stdin=SMALL).stdout
    assert 'tensor<f32> loc("neg")' in local
    assert 'tensor<f32> loc("<stdin>":3:3)' in local
    constants = (
        '"t.op"() {a = [dense<[1, 2, 3]> : tensor<3xi8>], b = dense<1> : tensor<3xi8>} : () -> ()'
    )
    elided = command("--mlir-elide-elementsattrs-if-larger=2", stdin=constants).stdout
    assert "a = [dense_resource<__elided__> : tensor<3xi8>], b = dense<1>" in elided


def test_information():
    assert (
        "tf-group-by-dialect"
        in command("--tf-group-by-dialect", "--mlir-timing", stdin=SMALL).stderr
    )
    assert "skip-single-op=<bool>" in command("--list-passes").stdout
    assert "--split-input-file" in command("--help").stdout
    assert command("--cse", "--help").stdout.startswith("--cse\n")
    assert command("--version").stdout.startswith(f"skerry {skerry.__version__} (")
    assert "digraph" in command("--view-op-graph", stdin=SMALL).stderr


@pytest.mark.parametrize(("text", "status"), [(SMALL, 0), (BROKEN, 1)])
def test_nobody_reading_the_messages_changes_no_outcome(text, status, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    line = [OPT, "--tf-group-by-dialect", "--mlir-print-ir-before-all", "-o", tmp_path / "out"]
    done = subprocess.run(line, input=text, text=True, stderr=writer, check=False)
    os.close(writer)
    assert done.returncode == status
    assert [path.read_text() for path in tmp_path.iterdir()] == ([] if status else [GROUPED])


def test_a_closed_pipe_is_quiet():
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [OPT, DUMPS / "jax_transformer.mlir"], stdout=pipe, stderr=pipe
    ) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal_honours_no_color(no_color, is_coloured):
    screen, terminal = pty.openpty()
    environment = {**os.environ, "NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run([OPT, "absent.mlir"], stderr=terminal, env=environment, check=False)
    shown = os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)
    assert (b"\x1b[" in shown) == is_coloured


def test_the_command_imports_nothing_heavy():
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    log = command("--tf-merge-control-flow", stdin=SMALL, env=environment).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "skerry.cli.opt" in imported
    assert not imported & {
        "numpy",
        "rich",
        "jax",
        "tensorflow",
        "argparse",
        "dataclasses",
        "inspect",
    }


def test_older_and_harmless_flags_of_tf_opt_are_accepted():
    flags = "-print-ir-after-all", "-mlir-print-op-on-diagnostic=false", "-pass-timing", "-cse"
    done = command(*flags, "--mlir-timing-display=list", stdin=SMALL)
    assert "IR Dump After cse" in done.stderr
    assert "Execution time report" in done.stderr


@pytest.mark.parametrize("redirection", ["<&-", ">&-", "2>&-"])
def test_a_closed_stream_is_the_null_device(redirection):
    line = ["sh", "-c", f'"$0" {redirection}', OPT]
    done = subprocess.run(line, input=SMALL, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(("output", "message"), [("", "needs a value"), ("new/", "cannot write")])
def test_an_output_must_name_a_file(output, message, tmp_path):
    assert message in command("-o", output, stdin=SMALL, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_a_bar_appears_on_a_terminal_once_a_pass_lasts(tmp_path):
    (tmp_path / "wait.py").write_text(
        "import os, skerry, time\n"
        "@skerry.register_pass('wait-for-bar')\n"
        "def wait(module):\n"
        "    while not os.path.exists('seen'): time.sleep(0.01)\n"
    )
    (tmp_path / "in.mlir").write_text(SMALL)
    ours, theirs = pty.openpty()
    line = [OPT, "in.mlir", "--load=wait.py", "--wait-for-bar", "-o=out.mlir"]
    environment = {"TERM": "xterm"}
    with subprocess.Popen(line, stderr=theirs, cwd=tmp_path, env=environment) as process:
        shown = b""
        while b"wait-for-bar" not in shown and select.select([ours], [], [], 30)[0]:
            shown += os.read(ours, 4096)
        (tmp_path / "seen").touch()
    os.close(ours)
    os.close(theirs)
    assert b"wait-for-bar" in shown
    assert process.returncode == 0


def test_a_short_stage_of_a_long_command_shows_its_bar_at_once(monkeypatch):
    from skerry.cli import terminal

    shown = []
    monkeypatch.setattr(terminal.sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(terminal.Bar, "show", lambda bar: shown.append(bar))
    monkeypatch.setattr(terminal, "_STARTED", terminal._STARTED - 2)
    with terminal.progress("drawing") as bar:
        assert shown == [bar]
