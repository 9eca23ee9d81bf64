"""`skerry precision` on pretrained MiniLM, ResNet-50 and SmolLM2.

    python benchmarks/precision.py FOLDER [MODEL ...] [--parts search,ranking,fault]
                                   [--seed N] [--rank-each]

It needs `skerry[torch]`, transformers, and the photographs of scikit-image and scikit-learn. It
keeps the exported models in FOLDER. Times are processor times.

search: It sees three inputs, sentences of 16 tokens or photographs, and its bound is half the error
of converting everything. It is judged on ten inputs that were looked at while the search was
designed, and on ten fresh ones that were not.

ranking: Each of 20 trials makes a layer sensitive, by adding to one of its values and subtracting
again a number 30 to 300 times that value's largest element. With `--rank-each`, every trial
ranks all layers on one input, which is slow. Otherwise the original is ranked once, and a trial
measures its own layer. That must beat the worst of the others, to whose error is added all that
the shift costs in f32.

fault: `skerry reduce` runs on a mock back end whose `rsqrt` has the precision of bf16.
"""

# ruff: noqa: SLF001 (a trial runs one of a study's sets of inputs)

import argparse
import shlex
import statistics
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np

import skerry
from skerry.frameworks.entry_choice import entry_function
from skerry.frameworks.jax import xla
from skerry.ir.types import F32, tensor_type
from skerry.rewrite.edits import change_signature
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
    "Bees tell each other where the flowers are by dancing on the comb in the dark of the hive.",
    "The jury was out for two days before it found the driver guilty of all but one charge.",
    "Turn left at the church, follow the river for a mile, and you will see the old mill.",
    "My grandmother kept her buttons in a tin that had once held biscuits from a shop in Leeds.",
    "If x is greater than 12 and y is less than 7, then the sum of their squares is at least 144.",
    "The orchestra tuned up, the lights went down, and a child in the front row began to cough.",
    "Take one tablet twice a day with food, and see your doctor if the pain lasts for over a week.",
    "Nobody knows who built the wall, or why it stops so suddenly in the middle of an empty field.",
    "Snow is expected in the north tonight, with winds of up to 60 miles an hour on the coast.",
    "Could you tell me what a return ticket costs, and if I have to change trains on the way?",
]
PHOTOS = """astronaut.png chelsea.png coffee.png rocket.jpg motorcycle_left.png ihc.png brick.png
coins.png hubble_deep_field.jpg retina.jpg camera.png grass.png moon.png cell.png clock_motion.png
gravel.png microaneurysms.png page.png text.png motorcycle_right.png no_time_for_that_tiny.gif"""
SEEN, KNOWN, TOKENS, RUNS, TRIALS = 3, 13, 16, 32, 20
MOCK = """
import sys, numpy, skerry
module = skerry.load(sys.argv[1])
for op in list(module.walk("stablehlo.rsqrt")):
    uses, ops = op.result.uses, skerry.Builder.after(op).stablehlo
    rough = ops.convert(ops.convert(op.result, "bf16"), "f32")
    for user, place in uses:
        user.set_operand(place, rough)
numpy.savez(sys.argv[3], *skerry.to_callable(module)(*numpy.load(sys.argv[2]).values()))
"""


def make_inputs(name):
    if name == "resnet50":
        from PIL import Image

        first, second = [Path(find_spec(name).origin).parent for name in ("skimage", "sklearn")]
        paths = [first / "data" / photo for photo in PHOTOS.split()]
        paths += [second / "datasets" / "images" / photo for photo in ("china.jpg", "flower.jpg")]
        images = np.stack([Image.open(path).convert("RGB").resize((224, 224)) for path in paths])
        images = (images / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        return [[image.transpose(2, 0, 1)[None].astype(np.float32)] for image in images]
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained(MODELS[name][0])
    tokenizer.enable_truncation(TOKENS)
    tokenizer.no_padding()
    ids = [np.array([tokenizer.encode(sentence).ids]) for sentence in SENTENCES]
    return [[one, np.ones_like(one)] if name == "minilm" else [one] for one in ids]


def exported(name, folder, example):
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
    return path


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
    for _ in range(6):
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
    total = time.process_time() - start
    others = np.array(error_of(skerry.to_callable(choice.module), plain, unseen)) / (whole / 2)
    print(f"{name} keeps {','.join(choice.keep)}", file=sys.stderr)
    print(f"unseen errors over the bound: {others.round(2).tolist()}", file=sys.stderr)
    figures = {
        "error, all in bf16": f"{whole:.2e}",
        "error, chosen": f"{choice.accuracy.error:.2e}",
        "FLOPs in bf16": f"{study.share(choice.narrowed_flops):.2%}",
        "forecast over the bound": f"{choice.forecast / (whole / 2):.2f}",
        "worst known input over the bound": f"{others[: KNOWN - SEEN].max():.2f}",
        "worst fresh input over the bound": f"{others[KNOWN - SEEN :].max():.2f}",
        "runs": study.runs,
        "a plain run of the three inputs": f"{run:.3f} s",
        "running, in plain runs": f"{seconds['running'] / run:.0f}",
        "all but XLA's compiling, in plain runs": f"{(total - seconds['compiling']) / run:.0f}",
        "making modules and their weights": f"{total - seconds.total():.1f} s",
        "XLA's compiling": f"{seconds['compiling']:.1f} s",
    }
    print("\n".join(f"{name}: {title}: {figure}" for title, figure in figures.items()), flush=True)


def planted(module, layers):
    """A copy with a new argument for each of these layers, which it adds and subtracts again."""
    copy = module.clone()
    main, candidates = entry_function(copy, None), candidates_in(copy, layers)
    types = [tensor_type((), F32)] * len(layers)
    for layer, size in zip(layers, main.body.add_arguments(types), strict=True):
        value = candidates[layer].result
        uses, ops = value.uses, skerry.Builder.after(value.op).stablehlo
        shift = ops.broadcast_in_dim(size, value.type.shape, [])
        restored = ops.subtract(ops.add(value, shift), shift)
        for user, place in uses:
            user.set_operand(place, restored)
    change_signature(main, add_inputs=types)
    return copy


def candidates_in(module, layers):
    kinds = "stablehlo.dot_general", "stablehlo.convolution", "stablehlo.multiply"
    floats = [
        op for op in entry_function(module, None).walk(*kinds) if op.result.type.element is F32
    ]
    return {op.layer_name: op for op in floats if op.layer_name in layers}


def error_on(study, number, layer):
    """With just `layer` narrowed. One set of inputs runs, where `narrowing_only` would run all."""
    switched, one = study._switched, slice(number, number + 1)
    with mock.patch.multiple(switched, _inputs=switched._inputs[one], _pairs=switched._pairs[one]):
        found = switched.results([part for part in study.flops if part.layer == layer])
    return studies.accuracy_of(study._expected[one], found).error


def measure_ranking(name, module, arrays, seed, ranks_each):
    ranking = rank_layers(Study(module, [arrays], "bf16"))
    natural = {layer.name: layer.accuracy.error for layer in ranking}
    random, candidates = np.random.default_rng(seed), candidates_in(module, natural)
    layers = random.choice(list(candidates), TRIALS, replace=False).tolist()
    largest, outcomes = dict.fromkeys(candidates[layer] for layer in layers), []

    def note(op, operands, results):
        if op in largest:
            largest[op] = float(abs(results[0]).max())

    skerry.execute(module, *arrays, on_op=note)
    sizes = [size * 30 * 10 ** random.random() for size in largest.values()]
    sets = [[*arrays, *map(np.float32, shifts)] for shifts in np.diag(sizes)]
    copy = planted(module, layers)
    study = Study(copy, sets, "bf16")
    for number, layer in enumerate(layers):
        floor = error_on(study, number, None)
        if ranks_each:
            ranked = rank_layers(Study(copy, [sets[number]], "bf16"))
            errors = {one.name: one.accuracy.error for one in ranked}
        else:
            errors = {other: error + floor for other, error in natural.items()}
            errors[layer] = error_on(study, number, layer)
        error, rival = errors.pop(layer), max(errors.values())
        print(f"{layer}: {error:.1e} against {rival:.1e}, with {floor:.0e} in f32", file=sys.stderr)
        outcomes.append(error > rival)
    print(f"{name}: first of {len(ranking)} in {sum(outcomes)} of {TRIALS} trials", flush=True)


def measure_fault(name, folder, arrays):
    inputs, small = folder / f"{name}.npz", folder / f"{name}.reduced.mlir"
    np.savez(inputs, *arrays)
    (folder / "mock.py").write_text(MOCK)
    runner = shlex.join([sys.executable, str(folder / "mock.py")]) + " {module} {inputs} {outputs}"
    line = ["reduce", folder / f"{name}.pt2", "--inputs", inputs, "--runner", runner, "-o", small]
    subprocess.run([sys.executable, "-m", "skerry", *line, "--timeout", "600"], check=True)
    ops = [op.name for op in skerry.load(small).functions[0].body.ops[:-1]]
    print(f"{name}: the fault is reduced to {', '.join(ops)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--parts", default="search,ranking,fault")
    parser.add_argument("--seed", type=int, default=0, help="of the ranking's trials")
    parser.add_argument("--rank-each", action="store_true")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.models) - set(MODELS):
        parser.error(f"no model is called {min(unknown)}: choose from {', '.join(MODELS)}")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.models:
        inputs = make_inputs(name)
        path = exported(name, arguments.folder, inputs[0])
        module = None if arguments.parts == "fault" else skerry.load(path)
        if "search" in arguments.parts:
            measure_search(name, module, inputs)
        if "ranking" in arguments.parts:
            measure_ranking(name, module, inputs[0], arguments.seed, arguments.rank_each)
        if "fault" in arguments.parts:
            measure_fault(name, arguments.folder, inputs[0])


if __name__ == "__main__":
    main()
