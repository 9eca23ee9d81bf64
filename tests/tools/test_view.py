import json
import sys
import xml.etree.ElementTree as ElementTree

import pytest
from support import DUMPS, dump

import skerry
from skerry.cli.main import main
from skerry.tools.view import labels, notebook_html, to_dot
from skerry.tools.view.focus import neighbourhood
from skerry.tools.view.picture import Graph

needs_dot = pytest.mark.program("dot")

ISLANDS = """
func.func @f(%v: tensor<!tf_type.resource>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %c, %c_done = tf_executor.island wraps "tf.Const"() {value = dense<2.5> : tensor<f32>} : () -> tensor<f32>
    %written = tf_executor.island wraps "tf.AssignVariableOp"(%v, %c) {device = "cpu"} : (tensor<!tf_type.resource>, tensor<f32>) -> ()
    %r, %r_done = tf_executor.island(%written) wraps "tf.ReadVariableOp"(%v) {device = "tpu"} : (tensor<!tf_type.resource>) -> tensor<f32>
    %t, %t_done = tf_executor.island {
      %a = "tf.Abs"(%r) : (tensor<f32>) -> tensor<f32>
      %b = "tf.Tanh"(%a) : (tensor<f32>) -> tensor<f32>
      tf_executor.yield %b : tensor<f32>
    }
    tf_executor.fetch %t : tensor<f32>
  }
  return %0 : tensor<f32>
}
func.func @g(%v: tensor<!tf_type.resource>) {
  %0 = call @f(%v) : (tensor<!tf_type.resource>) -> tensor<f32>
  return
}"""

MARKUP = r"""func.func @"<b>\"&amp;\\N]"() {
  "my.</font><script>\\G\01\FF"() {note = "\"]; evil [label=<&lt;\\N"} : () -> ()
  return
}"""


def edges(graph):
    return {(labels.title(e.source), labels.title(e.target), e.kind) for e in graph.edges}


@pytest.fixture
def view(tmp_path, capsys):
    """Gives the bytes of the picture, or the message of a failure."""

    def run(text, suffix, *flags):
        source, picture = tmp_path / "in.mlir", tmp_path / f"out.{suffix}"
        source.write_text(text)
        if main(["view", str(source), "-o", str(picture), *flags]) == 0:
            return picture.read_bytes()
        assert not picture.exists()
        return capsys.readouterr().err

    return run


def test_islands_are_their_ops_and_constants_are_words():
    graph = Graph(skerry.parse(ISLANDS).functions[0])
    assert edges(graph) == {
        ("tf.AssignVariableOp", "tf.ReadVariableOp", "control"),
        ("tf.ReadVariableOp", "tf.Abs", "data"),
        ("tf.Abs", "tf.Tanh", "data"),
        ("tf.Tanh", "func.return", "data"),
    }
    assert len(graph.nodes) == 5
    assert labels.details(graph.nodes[0]) == ["#0 = %v", "#1 = 2.5"]


def test_a_fetch_of_controls_leaves_the_data_connected():
    text = ISLANDS.replace(
        "fetch %t : tensor<f32>", "fetch %t, %written : tensor<f32>, !tf_executor.control"
    )
    assert edges(Graph(skerry.parse(text))) >= {
        ("tf.Tanh", "func.return", "data"),
        ("tf.AssignVariableOp", "tf_executor.graph", "control"),
    }


def test_a_cluster_that_an_island_wraps_takes_what_it_returns():
    text = """func.func @f() {
      tf_executor.graph {
        %0, %done = tf_executor.island {
          %1 = "tf_device.cluster"() ({ %2 = "my.op"() : () -> i1  tf_device.return %2 : i1 }) : () -> i1
          tf_executor.yield %1 : i1
        }
        tf_executor.fetch
      }
      return
    }"""
    assert edges(Graph(skerry.parse(text))) == {("my.op", "tf_device.cluster", "yield")}


def test_control_edges_are_dashed_and_regions_are_boxes():
    dot = to_dot(skerry.parse(ISLANDS))
    assert dot.count("style=dashed") == 1
    assert dot.count("subgraph cluster") == 3


def test_blocks_are_joined_by_their_branches():
    text = "func.func @f(%c: i1) { cf.br ^a  ^a: cf.cond_br %c, ^a, ^b  ^b: return }"
    assert {edge for edge in edges(Graph(skerry.parse(text))) if edge[2] == "branch"} == {
        ("cf.br", "cf.cond_br", "branch"),
        ("cf.cond_br", "cf.cond_br", "branch"),
        ("cf.cond_br", "func.return", "branch"),
    }


@pytest.mark.parametrize("name", sorted(path.name for path in DUMPS.glob("*.mlir")))
def test_every_op_that_computes_has_a_node(name):
    module = skerry.parse(dump(name))
    graph = Graph(module, all_nodes=True)
    leaves = [op for op in module.walk() if not op.regions and not op.is_terminator]
    missing = [op for op in leaves if op not in graph.node_of]
    assert all(len(op.block.ops) == 2 and op.parent in graph.node_of for op in missing)
    assert {node for edge in graph.edges for node in (edge.source, edge.target)} <= {*graph.nodes}


@pytest.mark.parametrize("around", ["%a", "a", "8"])
def test_a_neighbourhood_by_name_or_line(around):
    graph = neighbourhood(skerry.parse(ISLANDS), around, 1, False)
    assert [node.op.name for node in graph.nodes] == ["tf.ReadVariableOp", "tf.Abs", "tf.Tanh"]
    assert [node.op.name for node in graph.focus] == ["tf.Abs"]
    assert labels.details(graph.nodes[0])[-1] == "+ 1 not shown"


@pytest.mark.parametrize("around", ["%c", "%t", "%0", "%v", *map(str, range(3, 11)), "12", "14"])
def test_anything_can_be_the_centre(around):
    graph = neighbourhood(skerry.parse(ISLANDS).functions[0], around, 1, False)
    assert len(graph.nodes) > 1


def test_colours_follow_an_attribute(view):
    dot = view(ISLANDS, "dot", "--color-by", "device").decode()
    fills = {
        word: next(line for line in dot.splitlines() if word in line).split("fillcolor=")[1][:9]
        for word in ("tf.AssignVariableOp", "tf.ReadVariableOp", "tf.Abs")
    }
    assert len(set(fills.values())) == 3
    assert f"<td bgcolor={fills['tf.ReadVariableOp']}>tpu</td>" in dot


def test_model_explorer_json(view):
    graphs = {each["id"]: each["nodes"] for each in json.loads(view(ISLANDS, "json"))["graphs"]}
    f, g = ({node["label"]: node for node in graphs[name]} for name in ("f", "g"))
    assert g["func.call"]["subgraphIds"] == ["f"]
    assert f["tf.Abs"]["namespace"] == "tf_executor.island"
    assert {"key": "device", "value": '"cpu"'} in f["tf.AssignVariableOp"]["attrs"]
    assert f["tf.AssignVariableOp"]["incomingEdges"][1] == {
        "sourceNodeId": f["tf.Const"]["id"],
        "sourceNodeOutputId": "0",
        "targetNodeInputId": "1",
    }


def test_regions_with_one_title_get_their_own_namespaces(view):
    (graph,) = json.loads(view(dump("tpu_towers.cluster.mlir"), "json"))["graphs"]
    assert len({node["namespace"] for node in graph["nodes"] if node["label"] == "tf.Mean"}) == 4


@pytest.mark.parametrize(
    ("suffix", "flags", "message"),
    [
        ("dot", ["--function", "h"], "there is no function 'h'; the module has @f, @g"),
        ("dot", ["--around", "%nothing"], "there is no value '%nothing'"),
        ("dot", ["--around", "%0"], "'%0' is defined on lines 3, 17"),
        ("dot", ["--around", "99"], "starts on line 99"),
        ("dot", ["--around", "2"], "use --function f"),
        ("dot", ["--depth", "1"], "--depth needs --around"),
        ("bmp", [], "cannot tell the format"),
        ("svg", ["--max-nodes", "3"], "too large to lay out, with 7 nodes"),
    ],
)
def test_what_cannot_be_drawn_is_explained(view, suffix, flags, message):
    assert message in view(ISLANDS, suffix, *flags)


@pytest.mark.parametrize(
    ("script", "flags", "message"),
    [
        (None, [], "pip install 'skerry[pictures]'"),
        ("exec /bin/sleep 600", ["--timeout", "0.1"], "too large to lay out in 0.1 s"),
        ("echo trouble >&2; exit 1", [], "Graphviz failed (trouble)"),
    ],
)
def test_graphviz_may_be_missing_slow_or_broken(
    view, tmp_path, monkeypatch, script, flags, message
):
    if script is not None:
        (tmp_path / "dot").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "dot").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert message in view(ISLANDS, "svg", *flags)


@needs_dot
@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_other_formats(view, suffix, magic):
    assert view(ISLANDS, suffix, "--function", "@g").startswith(magic)


@pytest.mark.pygraphviz
@pytest.mark.parametrize(
    ("suffix", "magic"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")]
)
def test_the_extra_draws_without_any_program(view, monkeypatch, tmp_path, suffix, magic):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert view(ISLANDS, suffix).startswith(magic)


@needs_dot
def test_input_stays_text_in_svg(view):
    svg = ElementTree.fromstring(view(MARKUP, "svg", "--color-by", "note"))
    texts = [each.text for each in svg.iter("{http://www.w3.org/2000/svg}text")]
    assert r'@<b>"&amp;\N]' in texts
    assert r"my.</font><script>\G\01\FF" in texts
    assert r'"]; evil [label=<&lt;\N' in texts
    tips = [each.get("{http://www.w3.org/1999/xlink}title", "") for each in svg.iter()]
    assert any(r'note = "\22]; evil [label=<&lt;\\N"' in tip for tip in tips)


@needs_dot
def test_a_small_module_is_a_picture_in_a_notebook():
    assert "<svg" in notebook_html(skerry.parse(ISLANDS))


def test_a_large_module_is_clipped_text_in_a_notebook():
    html = notebook_html(skerry.parse('"my.op"() {a = "<i>"} : () -> ()\n' * 300))
    assert html.startswith("<pre>module {")
    assert html.endswith("... and 242 more lines</pre>")
    assert "<i>" not in html


def test_a_notebook_without_graphviz_shows_text(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert "tf.Tanh" in notebook_html(skerry.parse(ISLANDS)).partition("<pre>")[2]


def test_a_partitioned_module_is_coloured_by_partition_and_so_are_its_calls():
    module = skerry.load(DUMPS / "mixed_dialects.mlir")
    assert "<td>partition</td>" not in to_dot(module)
    skerry.partition(module, lambda op: op.dialect == "tf")
    dot = to_dot(module)
    assert '<td>partition</td></tr><tr><td bgcolor="#dbeafe">npu</td>' in dot
    coloured = [line for line in dot.splitlines() if 'fillcolor="#dbeafe"' in line]
    assert any("label=<func.call" in line for line in coloured)
    assert not any("label=<mhlo." in line for line in coloured)
