"""The Hypothesis strategy for valid programs."""

from functools import partial

from hypothesis import strategies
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


def programs(family):
    """The text of a program. Each choice in it is read off a tape of random bytes."""
    tapes = strategies.binary(min_size=TAPE_LENGTH, max_size=TAPE_LENGTH)
    return tapes.map(lambda tape: FAMILIES[family](tape).module())
