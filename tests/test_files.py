"""Outputs appear together or not at all, and replace no file of another kind."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import skerry
from skerry import files
from skerry.cli.main import main

MODEL = f"""func.func @main(%x: tensor<128xf32>) -> tensor<128xf32> {{
  %w = stablehlo.constant dense<{np.arange(128.0).tolist()}> : tensor<128xf32>
  %0 = stablehlo.add %x, %w : tensor<128xf32>
  return %0 : tensor<128xf32>
}}"""
FAILS = "--xla-adjust-layout=layouts=absent.json"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("m.mlir").write_text(MODEL)
    Path("ops.txt").write_text("add")
    Path("plug.py").write_text("")
    Path("flags").write_text("--cse")
    Path("link").symlink_to("m.mlir")
    Path("here").symlink_to(".")
    os.link("m.mlir", "twin")
    np.savez("in.npz")
    assert main(["opt", "m.mlir", "--externalize-weights=w", "-o", "small.mlir"]) == 0


def contents():
    return {name: Path(name).read_bytes() for name in files.files_under(".")}


@pytest.mark.parametrize(
    "line",
    [
        "run m.mlir -o m.mlir",
        "run m.mlir -o link",
        "run link -o here/./m.mlir",
        "run m.mlir -o twin",
        "run m.mlir --inputs in.npz -o in.npz",
        "run small.mlir -o w",
        "diff m.mlir small.mlir -o small.mlir",
        "view m.mlir --format dot -o m.mlir",
        "reduce m.mlir --failing-pass cse -o twin",
        "extract small.mlir --function main -o w",
        "extract m.mlir --to %0 -o link",
        "opt m.mlir --mlir-elide-elementsattrs-if-larger=9 -o m.mlir",
        "opt m.mlir --emit-bytecode -o m.mlir",
        "opt small.mlir -o w",
        "opt m.mlir --externalize-weights=link",
        "opt m.mlir --externalize-weights=new -o here/new",
        "opt m.mlir --externalize-weights=new --report new",
        "opt m.mlir --report new -o new",
        "opt m.mlir --partition=supported=ops.txt -o ops.txt",
        f"opt m.mlir {FAILS} --partition=supported=ops.txt --report ops.txt",
        "opt m.mlir --load plug.py -o plug.py",
        "opt m.mlir @flags -o flags",
        f"opt m.mlir {FAILS} --mlir-pass-pipeline-crash-reproducer=m.mlir",
    ],
)
def test_no_output_replaces_a_file_of_another_kind(line, capsys):
    before = contents()
    assert main(line.split()) != 0
    assert "would overwrite" in capsys.readouterr().err
    assert contents() == before


def test_a_redirected_input_counts_too():
    with open("m.mlir") as given:
        line = [Path(sys.executable).with_name("skerry"), "view", "-", "--format=dot", "-o", "link"]
        done = subprocess.run(line, stdin=given, capture_output=True, text=True, check=False)
    assert "would overwrite" in done.stderr
    assert Path("m.mlir").read_text() == MODEL


def test_a_module_and_its_weights_may_be_rewritten_in_place():
    line = "opt small.mlir --embed-weights --cse --externalize-weights=w -o small.mlir"
    assert main(line.split()) == 0
    assert str(skerry.run(skerry.load("small.mlir"), "embed-weights")) == str(skerry.parse(MODEL))


@pytest.mark.jax
@pytest.mark.parametrize("format", ["bytecode", "portable-artifact", "jax-export"])
def test_a_module_is_rewritten_in_place_only_in_its_own_format(format, capsys):
    skerry.save(skerry.parse(MODEL), "packed", format=format)
    before = contents()
    assert main(["opt", "packed", "--cse", "-o", "packed"]) == 1
    assert f"use --emit-{format}" in capsys.readouterr().err
    with pytest.raises(skerry.Error, match=f'format="{format}"'):
        skerry.save(skerry.load("packed"), "packed")
    assert contents() == before
    assert main(["opt", "packed", "--cse", f"--emit-{format}", "-o", "packed"]) == 0


@pytest.mark.parametrize("output", ["m.mlir", "link", None])
def test_a_file_that_is_rewritten_in_place_keeps_its_locations(output):
    Path("m.mlir").write_text(
        MODEL.replace("%w : tensor<128xf32>", '%w : tensor<128xf32> loc("a/b")')
    )
    if output is None:
        skerry.save(skerry.load("m.mlir"), "m.mlir")
    else:
        assert main(["opt", "m.mlir", "--cse", "-o", output]) == 0
    assert next(skerry.load("m.mlir").walk("stablehlo.add")).layer_name == "a/b"
    assert main(["opt", "m.mlir", "-o", "copy.mlir"]) == 0
    assert main(["opt", "m.mlir", "--strip-debuginfo", "-o", "m.mlir"]) == 0
    assert "loc(" not in Path("m.mlir").read_text() + Path("copy.mlir").read_text()


@pytest.mark.jax
def test_an_artifact_that_is_rewritten_in_place_keeps_its_version():
    assert main(["opt", "m.mlir", "--target-version=1.5.0", "-o", "packed"]) == 0
    assert main(["opt", "packed", "--cse", "--emit-portable-artifact", "-o", "packed"]) == 0
    assert b"StableHLO_v1.5.0" in Path("packed").read_bytes()
    assert main(["opt", "packed", "--target-version=1.8.0", "-o", "packed"]) == 0
    assert b"StableHLO_v1.8.0" in Path("packed").read_bytes()


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("// expected-error @+1 {{}}\n)\n// -----\nmodule {}\n", "the parts with expected errors"),
        ("// -----// IR Dump After CSE //----- //\nmodule {}\n" * 2, "the log's headers"),
    ],
)
def test_a_file_of_parts_is_not_replaced_by_less(text, part, capsys):
    Path("m.mlir").write_text(text)
    line = ["opt", "m.mlir", "--split-input-file", "--verify-diagnostics", "-o"]
    assert main([*line, "m.mlir"]) == 1
    assert f"which alone has {part}" in capsys.readouterr().err
    assert Path("m.mlir").read_text() == text
    assert main([*line, "copy.mlir"]) == 0


def test_a_module_knows_its_files_from_another_folder(tmp_path, monkeypatch):
    module = skerry.load("small.mlir")
    os.mkdir("elsewhere")
    monkeypatch.chdir("elsewhere")
    with pytest.raises(skerry.Error, match="would overwrite"):
        skerry.save(module, tmp_path / "w")
    with pytest.raises(skerry.Error, match="would overwrite"):
        skerry.save(module, tmp_path / "small.mlir", format="bytecode")
    assert str(skerry.run(module, "embed-weights")) == str(skerry.parse(MODEL))


@pytest.mark.jax
def test_hlo_is_not_replaced_by_mlir(capsys):
    Path("m.hlo").write_text("HloModule m\nENTRY e { ROOT p = f32[] parameter(0) }")
    assert main(["opt", "m.hlo", "-o", "m.hlo"]) == 1
    assert "does not write that format" in capsys.readouterr().err
    assert Path("m.hlo").read_text().startswith("HloModule")


def test_calls_from_python_spare_the_files_of_their_module():
    before = contents()
    with pytest.raises(skerry.Error, match="would overwrite"):
        skerry.save(skerry.load("small.mlir"), "w")
    with pytest.raises(skerry.Error, match="would overwrite"):
        skerry.run(skerry.load("twin"), "externalize-weights", file="twin")
    assert contents() == before


@pytest.mark.parametrize("ending", [FAILS, "-o no/such.mlir", "-o here", "-o /dev/full"])
def test_a_failed_command_changes_no_file(ending):
    Path("m.mlir").write_text(MODEL.replace("127.0", "0.5"))
    before = contents()
    assert main(f"opt m.mlir --externalize-weights=w -o small.mlir {ending}".split()) == 1
    assert contents() == before


def test_the_evidence_of_a_failure_is_written():
    flags = "--report r.html --mlir-pass-pipeline-crash-reproducer=r.mlir"
    flags += " --mlir-print-ir-before-all --mlir-print-ir-tree-dir=dumps"
    before = contents()
    assert main(f"opt m.mlir {FAILS} {flags} -o out.mlir".split()) == 1
    assert {Path(name).parts[0] for name in contents().keys() - before} == {
        "r.html",
        "r.mlir",
        "dumps",
    }


@pytest.mark.parametrize("failing", range(5))
def test_a_rename_that_fails_undoes_those_before_it(failing, monkeypatch):
    before, calls = contents(), []

    def flaky(source, target, replace=os.replace):
        calls.append(target)
        if len(calls) == failing + 1:
            raise OSError("the disk is gone")
        replace(source, target)

    def write_three():
        with files.transaction():
            for name in ("ops.txt", "new", "flags"):
                with files.writing(name, name) as file:
                    file.write(b"new")

    monkeypatch.setattr(os, "replace", flaky)
    monkeypatch.setattr(os, "rename", flaky)
    with pytest.raises(skerry.Error, match="the disk is gone"):
        write_three()
    assert contents() == before


def test_a_pass_can_read_what_it_has_saved():
    def round_trip(module):
        skerry.save(module, "copy.mlir")
        assert str(skerry.load("copy.mlir")) == str(module)

    skerry.run(skerry.parse(MODEL), round_trip)


@pytest.mark.parametrize("name", ["npu_0.mlir", "host.mlir"])
def test_splitting_again_keeps_an_edited_file(name):
    module = skerry.parse(MODEL)
    for _ in range(2):
        skerry.split(module, "parts", ["add"])
    with Path("parts", name).open("a") as file:
        file.write("// tuned by hand\n")
    before = contents()
    with pytest.raises(skerry.Error, match=f"{name}' has been edited"):
        skerry.split(module, "parts", ["add"])
    assert contents() == before
    Path("parts", name).unlink()
    skerry.split(module, "parts", per_op=True)
    assert files.files_under("parts") == {"manifest.json", "add_0.mlir"}


def test_a_split_does_not_remove_its_input(capsys):
    skerry.split(skerry.parse(MODEL), "parts", ["add"])
    before = contents()
    assert main(["split", "parts/npu_0.mlir", "--per-op", "-o", "parts"]) == 1
    assert "would overwrite" in capsys.readouterr().err
    assert contents() == before
