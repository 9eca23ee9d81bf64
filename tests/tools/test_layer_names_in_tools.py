import json

import pytest
from support import ROOT, command, count

import skerry
from skerry.tools.extract import extract
from skerry.tools.view.dot import graph_to_dot
from skerry.tools.view.explorer import graph_to_json
from skerry.tools.view.focus import neighbourhood
from skerry.tools.view.picture import Graph


@pytest.fixture(scope="module")
def gpt():
    return skerry.load(ROOT / "tests" / "models" / "gpt.mlir")


def test_an_op_knows_its_layer(gpt):
    assert [op.layer_name for op in gpt.walk("*.tanh")] == ["GPT/Block_0/tanh", "GPT/Block_1/tanh"]


def test_an_inlined_op_stays_in_the_layer_of_its_call(tmp_path):
    cnn = skerry.load(ROOT / "tests" / "models" / "cnn.mlir")
    (part, *_) = skerry.split(cnn, tmp_path, ["maximum"])["partitions"]
    assert part["layers"] == ["CNN/jit(relu)/max"]
    assert next(skerry.run(cnn, "inline").walk("*.maximum")).layer_name == "CNN/jit(relu)/max"


def test_an_op_of_a_callee_is_found_by_the_name_that_reports_give_it():
    cnn = skerry.load(ROOT / "tests" / "models" / "cnn.mlir")
    graph = neighbourhood(cnn, "CNN/jit(relu)/max", 0, False)
    assert {node.op.layer_name for node in graph.nodes} == {"max"}
    part = extract(cnn, function="relu", outputs=["jit(relu)/max"])
    assert count(part, "*.maximum") == 1
    with pytest.raises(skerry.Error, match="no value or layer"):
        neighbourhood(cnn, "CNN/Conv_0/max", 0, False)


def test_a_report_names_the_layers_that_a_pass_changed(tmp_path):
    command(ROOT / "tests" / "models" / "cnn.mlir", "--inline", "--report", tmp_path / "run.html")
    assert "In the layers CNN/jit(relu)" in (tmp_path / "run.html").read_text()


def test_a_picture_around_a_layer(gpt):
    assert "GPT/Block_0/tanh" in graph_to_dot(neighbourhood(gpt, "GPT/Block_0/tanh", 0, False))
    graph = neighbourhood(gpt, "Block_1/LayerNorm_0", 0, False)
    assert {node.op.layer_name.rpartition("/")[0] for node in graph.nodes} == {
        "GPT/Block_1/LayerNorm_0"
    }
    with pytest.raises(skerry.Error, match="did you mean 'GPT/Block_0'"):
        neighbourhood(gpt, "GPT/Blok_0", 0, False)


def test_extracting_between_layers(gpt):
    part = extract(gpt, inputs=["GPT/Block_0"], outputs=["GPT/Block_1/tanh"])
    assert [op.layer_name for op in part.walk("*.tanh")] == ["GPT/Block_1/tanh"]
    einsum = "GPT/Block_0/MultiHeadDotProductAttention_0/...qhd,...khd->...hqk"
    assert count(extract(gpt, outputs=[einsum]), "*.dot_general") == 3
    with pytest.raises(skerry.Error, match=r"no value or layer .* did you mean"):
        extract(gpt, outputs=["GPT/Block_7"])


def test_a_layer_may_have_commas_and_markup_in_its_name():
    name = "net/ij, jk/<b>&"
    module = skerry.parse(f"""func.func @main(%x: tensor<f32>) -> tensor<f32> {{
      %0 = stablehlo.sine %x : tensor<f32> loc("{name}")
      %1 = stablehlo.abs %0 : tensor<f32> loc("net/last")
      return %1 : tensor<f32> }}""")
    assert count(extract(module, outputs=[name]), "stablehlo.*") == 1
    assert count(extract(module, outputs=["ij, jk", "net/last,%0"]), "stablehlo.*") == 2
    assert "net/ij, jk/&lt;b&gt;&amp;" in graph_to_dot(Graph(module, True))


def test_a_name_means_its_op_and_otherwise_all_inside_it():
    module = skerry.parse("""func.func @main(%x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
      %one = stablehlo.constant dense<1.0> : tensor<f32> loc("net/Conv1")
      %0 = stablehlo.sine %one : tensor<f32> loc("net/Conv1/convolution/read")
      %1 = stablehlo.add %0, %x : tensor<f32> loc("net/Conv1/convolution")
      return %0, %1 : tensor<f32>, tensor<f32> }""")
    for name, results in (("Conv1/convolution", 1), ("net/Conv1/convolution", 1), ("net/Conv1", 2)):
        main = extract(module, outputs=[name]).functions[0]
        assert len(main.body.terminator.operands) == results, name


RECURSIVE = """
func.func @main() { call @a() : () -> ()  return }
func.func private @a() { call @b() : () -> ()  call @a() : () -> ()  return }
func.func private @b() { call @a() : () -> ()  return }"""


def test_an_extracted_function_may_be_renamed():
    part = extract(skerry.parse(RECURSIVE), function="a", name="main")
    assert [f.attributes["sym_name"] for f in part.functions] == ["main", "a", "b"]
    with pytest.raises(skerry.Error, match="needs another of that name"):
        extract(skerry.parse(RECURSIVE), function="a", name="b")


def graphs_of(module):
    graphs = json.loads(graph_to_json(Graph(module, True), "model"))["graphs"]
    return {graph["id"]: graph["nodes"] for graph in graphs}


def test_model_explorer_gets_layers_and_shapes(gpt):
    nodes = graphs_of(gpt)["main"]
    tanh = next(node for node in nodes if node["label"] == "stablehlo.tanh")
    assert tanh["namespace"] == "GPT/Block_0"
    shape = {"key": "tensor_shape", "value": next(gpt.walk("*.tanh")).result.type.text}
    assert shape in tanh["outputsMetadata"][0]["attrs"]
    assert sum(not node["namespace"] for node in nodes) < len(nodes) / 5


def test_model_explorer_gets_no_cycle_of_links():
    graphs = graphs_of(skerry.parse(RECURSIVE))
    links = {name: [to for n in nodes for to in n["subgraphIds"]] for name, nodes in graphs.items()}
    assert links == {"main": ["a"], "a": ["b"], "b": []}
