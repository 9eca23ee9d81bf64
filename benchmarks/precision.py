"""`skerry precision` on pretrained MiniLM, ResNet-50 and SmolLM2.

    python benchmarks/precision.py FOLDER [--trials N] [MODEL ...]

It needs `skerry[torch]`, transformers and scikit-image, and keeps the exported models in FOLDER.
The search sees three inputs, sentences of 16 tokens or photographs, and is judged on the others.
Its bound is half the error of converting everything. Times are processor times.

A trial makes one layer sensitive, by adding to one of its values and subtracting again a number
30 to 300 times the largest that the layer has, and ranks all layers on one input.
"""

import argparse
import statistics
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np

import skerry
from skerry.frameworks.jax import xla
from skerry.ir.arrays import from_array
from skerry.tools.precision import study as studies
from skerry.tools.precision.ranking import rank_layers
from skerry.tools.precision.search import search
from skerry.tools.precision.study import Study

MODELS = {
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", "AutoModel"),
    "resnet50": ("microsoft/resnet-50", "AutoModelForImageClassification"),
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", "AutoModelForCausalLM"),
}
SENTENCES = [
    "The ferry left the harbour at dawn, and by noon the islands had vanished in a thick fog.",
    "To make the sauce, melt the butter over a low heat and slowly stir in two spoons of flour.",
    "Interest rates rose again on Tuesday, which surprised most of the analysts who follow banks.",
    "She had never played chess before, but within a year she was beating everyone at the club.",
    "A compiler turns a program into machine code, and should never change what the program does.",
    "Why do cats sleep for so many hours of the day, and what do they dream about when they do?",
    "In 1969, two astronauts walked on the Moon while a third waited for them in orbit above it.",
    "Please send me the report by Friday, so that I can read it before we meet the customer again.",
    "The old bridge was closed for repairs, so the buses had to take the long road round the lake.",
    "Water boils at a lower temperature on a high mountain, because the air there is much thinner.",
    "He opened the letter, read it twice, and put it away without saying a word to his brother.",
    "Our team lost the first three games of the season, yet went on to win the league in May.",
    "If the light on the router blinks red, unplug it, wait for a minute, and then try once more.",
]
PHOTOS = """astronaut.png chelsea.png coffee.png rocket.jpg motorcycle_left.png ihc.png brick.png
coins.png hubble_deep_field.jpg retina.jpg camera.png grass.png moon.png"""
SEEN, TOKENS, RUNS = 3, 16, 32


def make_inputs(name):
    if name == "resnet50":
        import skimage
        from PIL import Image

        paths = [Path(skimage.__file__).parent / "data" / photo for photo in PHOTOS.split()]
        images = np.stack([Image.open(path).convert("RGB").resize((224, 224)) for path in paths])
        images = (images / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        return [[image.transpose(2, 0, 1)[None].astype(np.float32)] for image in images]
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained(MODELS[name][0])
    tokenizer.enable_truncation(TOKENS)
    tokenizer.no_padding()
    ids = [np.array([tokenizer.encode(sentence).ids]) for sentence in SENTENCES]
    return [[one, np.ones_like(one)] if name == "minilm" else [one] for one in ids]


def load(name, folder, example):
    path = folder / f"{name}.pt2"
    if not path.exists():
        import torch
        import transformers

        class FirstResult(torch.nn.Module):
            def __init__(self):
                super().__init__()
                kind = getattr(transformers, MODELS[name][1])
                self.model = kind.from_pretrained(MODELS[name][0], dtype=torch.float32)
                self.model.config.use_cache = False

            def forward(self, *arguments):
                return self.model(*arguments)[0]

        arguments = tuple(map(torch.from_numpy, example))
        torch.export.save(torch.export.export(FirstResult().eval(), arguments), path)
    return skerry.load(path)


@contextmanager
def accounting():
    """Yields the seconds that XLA compiles, and those spent on runs and comparing their results."""
    seconds, compile = Counter(), xla.compiled_here

    def timed(account, function):
        def call(*arguments):
            start = time.process_time()
            result = function(*arguments)
            seconds[account] += time.process_time() - start
            return result

        return call

    def compiled(*arguments):
        return timed("running", timed("compiling", compile)(*arguments))

    with (
        mock.patch.object(xla, "compiled_here", compiled),
        mock.patch.object(studies, "accuracy_of", timed("running", studies.accuracy_of)),
    ):
        yield seconds


def error_of(call, plain, inputs):
    pairs = [(call(*arrays)[0], plain(*arrays)[0]) for arrays in inputs]
    return [float(abs(found - wanted).max() / abs(wanted).max()) for found, wanted in pairs]


def measure_search(name, module, inputs):
    seen, unseen, plain = inputs[:SEEN], inputs[SEEN:], skerry.to_callable(module)
    times = []
    for _ in range(4):
        start = time.process_time()
        for arrays in seen:
            plain(*arrays)
        times.append(time.process_time() - start)
    run = statistics.median(times[1:])
    everything = skerry.to_callable(skerry.run(module.clone(), "to-precision"))
    whole = max(error_of(everything, plain, seen))
    del everything
    start = time.process_time()
    with accounting() as seconds:
        study = Study(module, seen, "bf16")
        choice = search(study, whole / 2, RUNS)
    rest = time.process_time() - start - sum(seconds.values())
    others = error_of(skerry.to_callable(choice.module), plain, unseen)
    print(" ".join(f"{error / (whole / 2):.2f}" for error in others), file=sys.stderr)
    print(
        f"| {name} | {whole:.2e} | {choice.accuracy.error:.2e} "
        f"| {study.share(choice.narrowed_flops):.2%} | {max(others) / (whole / 2):.2f} "
        f"| {study.runs} | {run:.3f} s | {seconds['running'] / run:.0f} "
        f"| {seconds['compiling']:.1f} s | {rest:.1f} s |",
        flush=True,
    )


def planted(module, ranges, seed):
    """A copy with one sensitive layer, and the name of that."""
    random, copy = np.random.default_rng(seed), module.clone()
    candidates = {
        op.layer_name: op
        for op in copy.walk("stablehlo.dot_general", "stablehlo.convolution", "stablehlo.multiply")
        if op.layer_name in ranges and op.result.type.element.text == "f32"
    }
    layer = str(random.choice(list(candidates)))
    value, found = candidates[layer].result, ranges[layer]
    size = max(-found.smallest, found.largest) * 30 * 10 ** random.random()
    uses, ops = value.uses, skerry.Builder.after(value.op).stablehlo
    shift = ops.constant(from_array(np.broadcast_to(np.float32(size), value.type.shape)))
    restored = ops.subtract(ops.add(value, shift), shift)
    for user, place in uses:
        user.set_operand(place, restored)
    return copy, layer


def measure_ranking(name, module, inputs, trials):
    ranges, places = Study(module, inputs[:1], "bf16").profile.ranges(), []
    for seed in range(trials):
        copy, layer = planted(module, ranges, seed)
        names = [one.name for one in rank_layers(Study(copy, inputs[:1], "bf16"))]
        places.append(names.index(layer) + 1)
        print(f"{name}, seed {seed}: {layer} is number {places[-1]} of {len(names)}", flush=True)
    print(f"{name}: first in {places.count(1)} of {trials} trials")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--trials", type=int, default=0, help="rank, and do not search")
    arguments = parser.parse_intermixed_args()
    arguments.folder.mkdir(exist_ok=True)
    if not arguments.trials:
        print(
            "| Model | All in bf16 | Chosen | FLOPs in bf16 | Unseen over bound | Runs "
            "| A plain run | Running, in plain runs | XLA compiling | Making modules |"
        )
        print("| --- " * 10 + "|")
    for name in arguments.models:
        inputs = make_inputs(name)
        module = load(name, arguments.folder, inputs[0])
        if arguments.trials:
            measure_ranking(name, module, inputs, arguments.trials)
        else:
            measure_search(name, module, inputs)


if __name__ == "__main__":
    main()
