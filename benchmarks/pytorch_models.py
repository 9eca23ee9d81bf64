"""Pretrained PyTorch models, from their export to partitions that run on IREE.

    python benchmarks/pytorch_models.py FOLDER [--check] [--iree] [NAME ...]

It needs `transformers`, which downloads each model once. FOLDER keeps the exports. The error is the
largest difference from PyTorch's result, over the largest magnitude in that.
"""

import argparse
import contextlib
import io
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import skerry
from skerry.passes.partition.op_policy import ListPolicy

NPU = Path(__file__).parent.parent / "tests" / "models" / "npu.toml"
PIPELINE = f"optimize,wrap-composites,fit{{supported={NPU}}}"
TEXT = {"input_ids": (1, 16), "attention_mask": (1, 16)}
IMAGE = {"pixel_values": (1, 3, 224, 224)}
MODELS = {
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", "", TEXT),
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", "ForCausalLM", {"input_ids": (1, 16)}),
    "vit": ("google/vit-base-patch16-224", "ForImageClassification", IMAGE),
    "resnet50": ("microsoft/resnet-50", "ForImageClassification", IMAGE),
    "gpt2": ("distilbert/distilgpt2", "ForCausalLM", TEXT),
    "t5": ("google-t5/t5-small", "ForSeq2SeqLM", {**TEXT, "decoder_input_ids": (1, 8)}),
    "distilbert": ("distilbert/distilbert-base-uncased", "", TEXT),
    "mpnet": ("sentence-transformers/all-mpnet-base-v2", "", TEXT),
    "roberta": ("FacebookAI/roberta-base", "", TEXT),
    "dinov2": ("facebook/dinov2-small", "", {"pixel_values": (1, 3, 112, 112)}),
    "whisper": (
        "openai/whisper-tiny",
        "ForSpeechSeq2Seq",
        {"input_features": (1, 80, 3000), "decoder_input_ids": (1, 4)},
    ),
    "wav2vec2": ("facebook/wav2vec2-base-960h", "ForCTC", {"input_values": (1, 8000)}),
}


def export(name, path):
    import torch
    import transformers

    hub_name, head, shapes = MODELS[name]
    options = {"use_cache": False} if "LM" in head or "Seq2Seq" in head else {}

    class Model(torch.nn.Module):
        def forward(self, *arrays):
            return self.model(**dict(zip(shapes, arrays, strict=True)), **options)[0]

    def example(key, shape):
        if key == "attention_mask":
            return (torch.arange(shape[1]) < 12).long()[None]
        return torch.randint(5, 1000, shape) if key.endswith("ids") else torch.randn(shape)

    torch.manual_seed(0)
    model, inputs = Model(), tuple(example(*item) for item in shapes.items())
    kind = getattr(transformers, f"AutoModel{head}")
    model.model = kind.from_pretrained(hub_name, dtype=torch.float32).eval()
    np.savez(path.with_suffix(".npz"), *inputs, out=model(*inputs).detach())
    torch.export.save(torch.export.export(model, inputs), path)


def on_iree(module, inputs):
    """Skerry runs the host's ops. The weights are arguments, which IREE need not compile."""
    from iree import compiler, runtime

    with tempfile.TemporaryDirectory() as folder:
        manifest = skerry.split(module, f"{folder}/parts", NPU, weights="arguments")
        programs = {}
        for part in manifest["partitions"]:
            compiled = compiler.compile_file(
                f"{folder}/parts/{part['module']}",
                input_type="stablehlo",
                target_backends=["llvm-cpu"],
                extra_args=["--iree-llvmcpu-target-cpu=host"],
            )
            programs[part["name"]] = runtime.load_vm_flatbuffer(compiled, driver="local-sync")
        host = skerry.load(f"{folder}/parts/host.mlir")

    def runner(op, operands):
        if op.name != "func.call":
            return None
        results = programs[op.attributes["callee"].name].main(*operands)
        return [x.to_host() for x in (results if isinstance(results, (tuple, list)) else [results])]

    return skerry.execute(host, *inputs, runner=runner)[0]


def row(module, path, check, iree):
    *inputs, expected = sorted(np.load(path.with_suffix(".npz")).items())
    inputs = [array for _, array in inputs]
    products = list(module.walk("stablehlo.dot_general", "stablehlo.convolution"))
    named = f"{sum(bool(op.layer_name) for op in products)} of {len(products)}"
    with contextlib.redirect_stderr(io.StringIO()):
        skerry.run(module, PIPELINE, check=check)
    layers = Counter(op.attributes["name"] for op in module.walk("stablehlo.composite"))
    norms = layers["skerry.layer_norm"] + layers["skerry.rms_norm"]
    partitions = len(skerry.partition(module.clone(), ListPolicy(NPU)))
    found = on_iree(module, inputs) if iree else skerry.to_callable(module)(*inputs)[0]
    error = np.abs(found - expected[1]).max() / np.abs(expected[1]).max()
    return [
        named,
        layers["skerry.attention"],
        norms,
        layers["skerry.gelu"],
        partitions,
        f"{error:.1e}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(MODELS))
    parser.add_argument("--check", action="store_true", help="check each pass")
    parser.add_argument("--iree", action="store_true", help="run on IREE in place of XLA")
    arguments = parser.parse_intermixed_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    print(
        "| Model | Named dots and convolutions | Attention | Norms | GELUs | Partitions | Error |"
    )
    print("| --- |" + " ---: |" * 6)
    for name in arguments.names:
        path = arguments.folder / f"{name}.pt2"
        if not path.exists():
            export(name, path)
        cells = row(skerry.load(path), path, arguments.check, arguments.iree)
        print(f"| `{MODELS[name][0]}` | {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
