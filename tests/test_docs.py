"""The manual's examples run, its links lead somewhere, and its generated page is current."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

import skerry

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Examples that download a model or take long are in `shell-session` blocks, which do not run.
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE = re.compile(r'^```\w+ title="(.*?)"\n(.*?)^```', re.MULTILINE | re.DOTALL)
FINDING = re.compile(r"\berror: |^different: |^\d+ changes?, ", re.MULTILINE)
"""A command whose output shows one of these exits with 1."""
NEEDS = {
    "tensorflow": (
        "import tensorflow|import keras|TF_DUMP|--tf-shape-inference|--tpu-bridge|--to-stablehlo",
        pytest.mark.tensorflow,
    ),
    "jax": (
        r"import jax|--execute|--optimize|--inputs|skerry (run|precision) |skerry\.execute|--jaxlib:",
        pytest.mark.jax,
    ),
    "torch": (r"import torch|\.pt2", pytest.mark.torch),
    "dot": (r"skerry view.*\.(svg|png|pdf)", pytest.mark.program("dot")),
}


def sessions():
    """The blocks of one page that need the same program run together, in order."""
    for page in PAGES:
        groups = {}
        for block in BLOCK.findall(page.read_text()):
            needs = tuple(name for name, (sign, _) in NEEDS.items() if re.search(sign, block[1]))
            groups.setdefault(needs, []).append(block)
        for needs, blocks in groups.items():
            marks = [NEEDS[name][1] for name in needs]
            yield pytest.param(page, blocks, marks=marks, id="-".join([page.stem, *needs]))


def run(line, folder, status=0):
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    done = subprocess.run(
        line, cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == status, f"{line}\n{done.stderr}"
    return done.stdout + done.stderr


@pytest.fixture
def clone(tmp_path):
    for name in ("examples", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    return tmp_path


@pytest.mark.parametrize(("page", "blocks"), list(sessions()))
def test_examples_run_and_print_what_the_page_shows(page, blocks, clone):
    for title, text in FILE.findall(page.read_text()):
        (clone / title).write_text(text)
    script = "\n".join(text for kind, text in blocks if kind == "python")
    run([sys.executable, "-c", script], clone)
    console = "".join(text for kind, text in blocks if kind == "console")
    for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", console, re.MULTILINE):
        output = run(["bash", "-c", line], clone, status=1 if FINDING.search(shown) else 0)
        for expected in shown.splitlines():
            assert expected.strip().strip(".") in output


def test_the_pass_reference_is_current():
    generated = run([sys.executable, "scripts/generate_pass_reference.py"], ROOT)
    assert generated == (ROOT / "docs" / "passes.md").read_text()


def test_the_api_page_has_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text()
    assert [name for name in skerry.__all__ if not re.search(rf"`@?{name}\b", page)] == []
    assert all(getattr(skerry, name) for name in skerry.__all__)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text().lower())
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    sections = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", prose)
    assert [
        (target, anchor)
        for target, anchor in sections
        if anchor not in anchors(page.parent / target if target else page)
    ] == []


@pytest.mark.parametrize(
    "path", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name
)
def test_each_example_is_short(path):
    assert len(path.read_text().splitlines()) < 40


@pytest.mark.parametrize(
    ("name", "kept"), [("lstm_grad.executor.mlir", 38), ("tpu_towers.cluster.mlir", 1)]
)
def test_drop_identities(name, kept, clone):
    """Those that stay have a control edge, a device, or a result of another type."""
    line = ["skerry-opt", f"tests/dumps/{name}", "--check", "--load", "examples/drop_identities.py"]
    before, after = run(line, clone), run([*line, "--drop-identities"], clone)
    assert before.count('"tf.Identity"') > after.count('"tf.Identity"') == kept
    assert "warning" not in after


@pytest.mark.jax
def test_bf16_weights(clone):
    output = run([sys.executable, "examples/bf16_weights.py"], clone)
    assert 50 <= int(re.search(r"text: (\d+)%", output)[1]) <= 55
    assert 0 < float(re.search(r"largest error: (\S+)", output)[1]) < 2e-3


def test_partition_for_npu(clone):
    output = run(
        [
            sys.executable,
            "examples/partition_for_npu.py",
            "tests/dumps/jax_transformer.mlir",
            "out",
        ],
        clone,
    )
    assert "equivalent" in output
    parts = [
        function
        for function in skerry.load(clone / "out").functions
        if "npu" in function.attributes.values()
    ]
    assert parts
    assert not [op for part in parts for op in part.walk("stablehlo.transpose", "stablehlo.gather")]
