"""The `skerry` command itself."""

import subprocess
import sys

import pytest
from support import DUMPS, command

from skerry.cli.main import main
from skerry.cli.version import version_text


def test_python_dash_m_is_the_command():
    line = [sys.executable, "-m", "skerry", "--version"]
    assert subprocess.check_output(line, text=True).strip() == version_text()


def test_opt_takes_the_flags_of_skerry_opt():
    arguments = ("--mlir-print-op-generic", DUMPS / "jax_sharded.mlir", "--cse")
    done = command("opt", *arguments, program="skerry")
    assert (done.returncode, done.stdout) == (0, command(*arguments).stdout)


@pytest.mark.parametrize("name", ["check", "reduce", "extract", "view", "stats"])
def test_each_subcommand_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: skerry {name} ")


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["veiw"],
        ["reduce", "a.mlir"],
        ["reduce", "a.mlir", "--test", "true {}", "-j", "0"],
        ["reduce", "a.mlir", "--test", "true {}", "--timeout", "nan"],
        ["view", "a.mlir", "--depth", "-1"],
    ],
)
def test_a_wrong_command_line_shows_the_usage(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert capsys.readouterr().err.startswith("usage: skerry")


def test_a_missing_file_is_one_line(tmp_path, capsys):
    assert main(["stats", str(tmp_path / "absent.mlir")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ")
    assert "absent.mlir" in line
