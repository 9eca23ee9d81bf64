"""Valid programs, made at random."""

import random
from functools import partial

from properties.hlo_programs import HloWriter
from properties.tensorflow_programs import TensorFlowWriter

TAPE_LENGTH = 600

FAMILIES = {
    "functions": TensorFlowWriter,
    "graphs": partial(TensorFlowWriter, graphs=True),
    "tpu functions": partial(TensorFlowWriter, tpu=True),
    "tpu graphs": partial(TensorFlowWriter, graphs=True, tpu=True),
    "hlo": HloWriter,
}


def programs(family, count, seed=0):
    """The texts of programs. Each choice in one is read off a tape of random bytes."""
    tapes = random.Random(f"{family} {seed}")
    return [FAMILIES[family](tapes.randbytes(TAPE_LENGTH)).module() for _ in range(count)]
