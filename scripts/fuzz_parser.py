"""Fuzz the parser, verifier and printer with atheris.

    pip install atheris
    python scripts/fuzz_parser.py CORPUS_FOLDER -max_total_time=1200

Run it on an editable install: compiled modules give no coverage. The folder is seeded from the
tests' MLIR files. A fault is any exception other than `skerry.Error`, output that does not read
back, or a result that depends on the line cache. Add each find to tests/syntax/test_fuzz_finds.py.
"""

import importlib
import pkgutil
import random
import re
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["skerry"]):
    import skerry
    from skerry.ir.locations import Source
    from skerry.ir.verifier import verify_structure
    from skerry.syntax.attribute_printer import PrintOptions
    from skerry.syntax.file_parser import parse_module
    from skerry.syntax.printer import to_text, write_text

    for found in pkgutil.walk_packages(skerry.dialects.__path__, "skerry.dialects."):
        importlib.import_module(found.name)

LONGEST = 1200
TOKEN = re.compile(rb'"[^"\n]*"|[%@^#!]?[\w.$]+|\s+|.')


def outcome(text, use_cache):
    try:
        module = parse_module(Source("in", text), use_cache=use_cache)
        verify_structure(module)
        return to_text(module, PrintOptions(debug_info=True))
    except skerry.Error as error:
        return str(error)


def check(data):
    text = data.decode("utf-8", "surrogateescape")
    assert outcome(text, use_cache=True) == outcome(text, use_cache=False)
    try:
        module = skerry.parse(text)
    except skerry.Error as error:
        str(error)
        return
    for options in (PrintOptions(), PrintOptions(generic=True, debug_info=True)):
        pieces = []
        write_text(module, pieces.append, options)
        skerry.parse("".join(pieces))


def mutate(data, longest, seed):
    """Half of the time, edit whole tokens, which gets further than editing bytes."""
    chooser = random.Random(seed)
    tokens = TOKEN.findall(data)
    if not tokens or chooser.random() < 0.5:
        return atheris.Mutate(data, longest)
    start, source = chooser.randrange(len(tokens)), chooser.randrange(len(tokens))
    tokens[start : start + chooser.randint(0, 4)] = tokens[source : source + chooser.randint(0, 4)]
    return b"".join(tokens)[:longest]


def seed_corpus(folder):
    """Each short function of the tests, in custom and in generic form."""
    folder.mkdir(parents=True, exist_ok=True)
    texts = [path.read_text() for path in (Path(__file__).parent.parent / "tests").rglob("*.mlir")]
    parts = [part for text in texts for part in re.split(r"// -----|\n(?= *func\.func )", text)]
    for number, part in enumerate(re.sub(r"(?m)^ *//.*\n", "", each) for each in parts):
        if len(part) < LONGEST:
            (folder / f"seed{number}").write_text(part)
            pieces = []
            try:
                write_text(skerry.parse(part), pieces.append, PrintOptions(generic=True))
            except skerry.Error:
                continue
            (folder / f"seed{number}.generic").write_text("".join(pieces))


if __name__ == "__main__":
    seed_corpus(Path(sys.argv[1]))
    atheris.Setup([*sys.argv, f"-max_len={LONGEST}", "-timeout=10"], check, custom_mutator=mutate)
    atheris.Fuzz()
