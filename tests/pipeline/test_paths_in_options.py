"""Options that name files: how they are read, and who may give them."""

import shlex
from pathlib import Path

import pytest
from support import command

import skerry
from skerry.cli.main import main
from skerry.pipeline.parsing import steps_for

MODEL = """func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.negate %x : tensor<f32>
  return %0 : tensor<f32>
}"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.mlir").write_text(MODEL)


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("partition", "supported=my new dir/ops.txt", {"supported": ("my new dir/ops.txt",)}),
        ("partition", "supported=a (1).txt inline", {"supported": ("a (1).txt",), "inline": True}),
        ("partition", "supported=a b.txt min-size=2", {"supported": ("a b.txt",), "min_size": 2}),
        ("externalize-weights", "it's w min-elements=1", {"file": "it's w", "min_elements": 1}),
        ("embed-weights", "file=my w.bin swap", {"file": "my w.bin", "swap": True}),
        ("embed-weights", "w.bin swap", {"file": "w.bin", "swap": True}),
    ],
)
def test_a_path_may_have_spaces(name, text, options):
    assert steps_for(name, text)[0].options == options


def test_a_word_that_could_be_an_option_gets_advice_on_quotes():
    with pytest.raises(skerry.Error, match=r"no option 'ops'.* goes in quotes"):
        steps_for("partition", "supported=my ops")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "latin-1"])
def test_a_list_of_ops_is_decoded_as_a_module_is(encoding):
    Path("ops.txt").write_text("# Größe\r\nnegate\r\n", encoding)
    assert "@npu_0" in str(skerry.run(skerry.parse(MODEL), "partition{supported=ops.txt}"))


@pytest.mark.parametrize(
    "pipeline",
    [
        "externalize-weights{file=victim min-elements=1}",
        "externalize-weights{new}",
        "embed-weights{victim}",
        "partition{supported=victim}",
        "xla-adjust-layout{layouts=victim}",
        "to-clusters{insert-after=inline=externalize-weights{victim}}",
        pytest.param("snapshot-op-locations{filename=victim}", marks=pytest.mark.jax),
        pytest.param("transform-interpreter", marks=pytest.mark.tensorflow),
        pytest.param("sdy-propagation-pipeline{dump-directory=new}", marks=pytest.mark.jax),
        pytest.param(
            "composite-fixed-point-pass{pipeline=snapshot-op-locations}", marks=pytest.mark.jax
        ),
    ],
)
def test_a_reproducer_cannot_reach_other_files(pipeline, capsys):
    Path("victim").write_text("mine")
    resources = f'external_resources: {{ mlir_reproducer: {{ pipeline: "{pipeline}" }} }}'
    Path("m.mlir").write_text(f"{MODEL}\n{{-# {resources} #-}}")
    assert main(["opt", "m.mlir", "--run-reproducer"]) == 1
    assert "would read or write other files" in capsys.readouterr().err
    assert Path("victim").read_text() == "mine"
    assert not Path("new").exists()


def test_the_command_that_replays_a_failure_names_its_files(capsys):
    Path("layouts.json").write_text("[]")
    flags = "--xla-adjust-layout=layouts=layouts.json", "--mlir-pass-pipeline-crash-reproducer=r"
    assert main(["opt", "m.mlir", *flags]) == 1
    _, *replay = shlex.split(capsys.readouterr().err.partition("replay it with: ")[2])
    assert main(["opt", *replay]) == 1
    assert "layouts must be a JSON object" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "status"),
    [("note=hello", 0), ("note=m.mlir", 1), ("note=../new", 1), ("save-to=new", 1)],
)
def test_a_reproducer_gives_a_users_pass_no_path(options, status):
    Path("mine.py").write_text(
        "import skerry\n@skerry.register_pass('mine')\ndef mine(module, note='', save_to=''): ..."
    )
    group = f'mlir_reproducer: {{ pipeline: "mine{{{options}}}" }}'
    Path("m.mlir").write_text(f"{MODEL}\n{{-# external_resources: {{ {group} }} #-}}")
    assert command("--load", "mine.py", "m.mlir", "--run-reproducer").returncode == status
