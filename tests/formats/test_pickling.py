"""A module can be pickled, and so sent to other processes."""

import multiprocessing
import pickle

import numpy as np
import pytest
from support import dump

import skerry


@pytest.mark.parametrize("name", ["saved_model.mlir", "jax_dump_with_locations.mlir"])
def test_ops_and_layer_names_survive(name):
    module = skerry.parse(dump(name))
    copy = pickle.loads(pickle.dumps(module))
    assert str(copy) == str(module)
    assert [op.layer_name for op in copy.walk()] == [op.layer_name for op in module.walk()]


def test_a_pool_runs_a_pass_and_sends_the_module_back():
    module = skerry.parse(dump("conds.regions.mlir"))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply(skerry.run, (module, "inline,symbol-dce"))
    assert str(result) == str(skerry.run(module, "inline,symbol-dce"))


def test_an_op_alone_is_refused():
    with pytest.raises(TypeError, match="pickle the module"):
        pickle.dumps(skerry.parse(dump("conds.regions.mlir")).functions[0])


@pytest.mark.jax
def test_a_jax_function_is_called_as_before():
    import jax

    batch = {"x": np.ones(3, np.float32), "unused": np.zeros(2, np.float32)}
    module = skerry.load(jax.jit(lambda batch: batch["x"] + 1).lower(batch))
    assert skerry.to_callable(pickle.loads(pickle.dumps(module)))(batch)[0].tolist() == [2, 2, 2]
