"""Loading PyTorch's exported programs, judged by PyTorch's own results."""

import io
import json
import pickle
import zipfile
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from support import ROOT, command

import skerry

pytestmark = pytest.mark.torch
NPU = ROOT / "tests" / "models" / "npu.toml"


@pytest.fixture(scope="module")
def torch():
    import torch

    torch.manual_seed(0)
    return torch


@pytest.fixture(scope="module")
def models(torch):
    import torch_models

    return torch_models


def exported(torch, function, *inputs, **options):
    model = function
    if not isinstance(function, torch.nn.Module):
        model = type("Model", (torch.nn.Module,), {"forward": lambda _, *xs: function(*xs)})()
    return torch.export.export(model, inputs, **options)


def assert_matches(module, inputs, expected, tolerance=2e-5):
    expected = expected if isinstance(expected, (tuple, list)) else [expected]
    found = skerry.to_callable(module)(*inputs)
    for index, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        assert str(ours.dtype) == str(theirs.dtype).removeprefix("torch."), index
        assert ours.shape == tuple(theirs.shape), index
        if theirs.is_floating_point():
            ours, theirs = ours.astype(float), theirs.detach().double()
            np.testing.assert_allclose(
                ours, theirs, tolerance, tolerance, err_msg=f"result {index}"
            )
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=f"result {index}")


def composites(module):
    return Counter(op.attributes["name"][7:] for op in module.walk("stablehlo.composite"))


def partitions(module):
    skerry.run(module, f"partition{{supported={NPU}}}")
    return len([op for op in module.functions if "skerry.target" in op.attributes])


@pytest.mark.parametrize(
    ("name", "decomposed", "layers"),
    [
        ("Encoder", False, {"attention": 1, "layer_norm": 2, "gelu": 1}),
        ("Encoder", True, {"attention": 1, "layer_norm": 2, "gelu": 1}),
        ("Decoder", False, {"attention": 2, "rms_norm": 2, "layer_norm": 1, "gelu": 1}),
        ("Convolutional", False, {}),
    ],
)
def test_a_model_is_cleaned_up_and_fitted(torch, models, name, decomposed, layers):
    model = getattr(models, name)().eval()
    program = exported(torch, model, *model.inputs)
    module = skerry.load(program.run_decompositions() if decomposed else program)
    assert_matches(module, model.inputs, model(*model.inputs))
    skerry.run(module, f"optimize,wrap-composites,fit{{supported={NPU}}}", check=True)
    assert composites(module) == layers
    assert partitions(module) == 1
    assert_matches(module, model.inputs, model(*model.inputs))


def test_a_model_in_bfloat16_has_the_same_layers(torch, models):
    model = models.Decoder().eval().bfloat16()
    module = skerry.load(exported(torch, model, *model.inputs))
    skerry.run(module, f"optimize,wrap-composites,fit{{supported={NPU}}}", check=True)
    assert composites(module) == {"attention": 2, "rms_norm": 2, "layer_norm": 1, "gelu": 1}
    assert_matches(module, model.inputs, model(*model.inputs), 0.05)


def test_open_sizes_stay_open_and_their_layers_are_wrapped(torch, models):
    model = models.Encoder().eval()
    sizes = {0: torch.export.Dim("batch"), 1: torch.export.Dim("length", max=16)}
    module = skerry.load(exported(torch, model, *model.inputs, dynamic_shapes=(sizes, sizes)))
    assert [x.type.text for x in module.functions[0].body.arguments] == ["tensor<?x?xi64>"] * 2
    skerry.run(module, "optimize,wrap-composites", check=True)
    assert composites(module) == {"attention": 1, "layer_norm": 2, "gelu": 1}
    for shape in ((1, 1), (3, 9)):
        inputs = torch.randint(20, shape), torch.ones(shape, dtype=torch.long)
        assert_matches(module, inputs, model(*inputs))


@pytest.mark.parametrize("group", ["arithmetic", "windows", "indexing", "attention", "extremes"])
def test_ops_give_what_pytorch_gives(torch, models, group):
    function, inputs = getattr(models, group)()
    assert_matches(skerry.load(exported(torch, function, *inputs)), inputs, function(*inputs))


def test_ops_on_open_sizes_are_right_at_other_sizes_than_the_example(torch, models):
    sizes = dict.fromkeys((2, 3), torch.export.Dim.DYNAMIC)
    function, example = models.on_open_sizes, torch.randn(1, 2, 9, 11)
    module = skerry.load(exported(torch, function, example, dynamic_shapes=((sizes,),)))
    for x in (torch.randn(1, 2, 8, 8), torch.randn(1, 2, 7, 10)):
        assert_matches(module, [x], function(x))


@pytest.fixture(scope="module")
def saved(torch, models, tmp_path_factory):
    model, path = models.Tied(), tmp_path_factory.mktemp("torch") / "model.pt2"
    torch.export.save(exported(torch, model, *model.inputs), path)
    return path


def test_layers_and_weights_keep_their_names(saved, tmp_path):
    from safetensors.numpy import load_file

    module = skerry.load(saved)
    assert [op.layer_name for op in module.walk("stablehlo.dot_general")] == ["blocks.0", "head"]
    skerry.run(module, f"optimize,externalize-weights{{file={tmp_path}/w.safetensors}}")
    assert sorted(load_file(tmp_path / "w.safetensors")) == ["blocks.0.weight", "words.weight"]


def test_the_command_takes_a_file(saved):
    done = command(saved, "--optimize", "--wrap-composites", f"--fit=supported={NPU}", "--check")
    assert done.returncode == 0, done.stderr
    assert "fits in 1 partition" in done.stderr
    assert "@main(%arg0: tensor<2x3xi64>)" in done.stdout


def test_an_updated_buffer_becomes_an_argument_and_a_result(torch, models):
    model, x = models.Counting(), torch.arange(3.0)
    module = skerry.load(torch.export.export(model, (x,), {"twice": True}))
    result, total = skerry.execute(module, x=x.numpy(), total=np.full(3, 10, np.float32))
    assert (result.tolist(), total.tolist()) == ([20, 22, 24], [10, 11, 12])


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda torch, x: x.nonzero(), r"'aten.nonzero.default' in layer 'inner' \(.*\.py:\d+\)"),
        (lambda torch, x: torch.dropout(x, 0.5, True), "in layer 'inner'.* it is random"),
    ],
)
def test_an_op_that_does_not_lower_is_named_with_its_layer(torch, models, step, message):
    with pytest.raises(skerry.Error, match=message):
        skerry.load(exported(torch, models.Outer(lambda x: step(torch, x)), torch.randn(4)))


def test_an_op_that_torchax_has_wrong_is_refused(torch, models):
    model = models.Outer(lambda x: torch.cholesky_inverse(x, upper=True))
    with pytest.raises(skerry.Error, match=r"'aten\.cholesky_inverse.* other numbers than PyTorch"):
        skerry.load(exported(torch, model, torch.randn(3, 3)))


class Touch:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def with_pickled_weight(entries, marker):
    config = json.loads(entries["data/weights/model_weights_config.json"])
    entry = next(iter(config["config"].values()))
    entry["use_pickle"] = True
    entries[f"data/weights/{entry['path_name']}"] = pickle.dumps(Touch(marker))
    entries["data/weights/model_weights_config.json"] = json.dumps(config).encode()


def with_pickled_inputs(entries, marker):
    entries["data/sample_inputs/model.pt"] = pickle.dumps(Touch(marker))


def with_graph_text(old, new):
    def edit(entries, marker):
        text = entries["models/model.json"].decode()
        assert old in text
        code = f"open('{marker}', 'w')"
        entries["models/model.json"] = text.replace(old, new.replace("CODE", code)).encode()

    return edit


@pytest.mark.parametrize(
    "edit",
    [
        with_pickled_weight,
        with_pickled_inputs,
        lambda entries, marker: entries.update({"data/aotinductor/model/model.so": b""}),
        with_graph_text('{"as_int": 3}', '{"as_expr": {"expr_str": "CODE", "hint": null}}'),
        with_graph_text('"name": "ids"', '"name": "ids=CODE"'),
        with_graph_text("torch.ops.aten.embedding.default", "torch.os.system"),
    ],
    ids=["weight", "example", "library", "size", "name", "target"],
)
def test_a_file_that_would_run_code_is_refused(saved, tmp_path, edit):
    with zipfile.ZipFile(saved) as archive:
        entries = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
    edit(entries, tmp_path / "ran")
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in entries.items():
            archive.writestr(f"model/{name}", content)
    with pytest.raises(skerry.Error, match="reading it would run code"):
        skerry.load(data.getvalue())
    assert not (tmp_path / "ran").exists()


def test_a_custom_op_is_named_with_its_layer(torch, models):
    @torch.library.custom_op("acme::twice", mutates_args=(), schema="(Tensor x) -> Tensor")
    def twice(x):
        return 2 * x

    twice.register_fake(torch.empty_like)
    with pytest.raises(skerry.Error, match=r"'acme\.twice\.default' in layer 'inner'"):
        skerry.load(exported(torch, models.Outer(twice), torch.randn(4)))


def test_ops_that_open_files_or_libraries_are_not_traced(torch):
    from skerry.frameworks.torch.worker.archive import only_computes

    def is_traced(op, *args):
        return only_computes(SimpleNamespace(target=op, args=args, kwargs={}))

    ops, without_gradient = torch.ops, torch.ops.higher_order.wrap_with_set_grad_enabled
    assert is_traced(ops.aten.add.Tensor, 1, 2)
    assert not any(map(is_traced, [ops.aten.save.default, ops.aten.from_file.default]))
    assert not is_traced(without_gradient, False, ops.load_library, "library.so")


def test_what_is_no_export_gets_advice(torch, saved, tmp_path):
    torch.save(torch.nn.Linear(2, 2).state_dict(), tmp_path / "weights.pt")
    with pytest.raises(skerry.Error, match=r"not what torch\.export\.save"):
        skerry.load(tmp_path / "weights.pt")
    with pytest.raises(skerry.Error, match="it is damaged"):
        skerry.load(saved.read_bytes()[:2000])
    with pytest.raises(skerry.Error, match=r"load torch\.export\.export"):
        skerry.load(torch.nn.Linear(2, 2))
