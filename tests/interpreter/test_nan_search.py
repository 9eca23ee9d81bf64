"""The op that is named is the one whose NaN reaches a result."""

import numpy as np
import pytest

import skerry
from skerry.interpreter.evaluator import Hooks
from skerry.interpreter.execution import Entry
from skerry.interpreter.nan_search import NanSearch

pytestmark = pytest.mark.jax


def report(model, *arrays, **sought):
    import jax

    entry = Entry(skerry.parse(jax.jit(model, keep_unused=True).lower(*arrays).as_text()))
    with pytest.raises(skerry.Error) as raised:
        NanSearch(entry, **sought).run(arrays, Hooks())
    return raised.value.diagnostics[0].message


X = np.float32([-1, 0.5, 2])


@pytest.mark.parametrize(
    "discard",
    [
        lambda jnp, lax, y: jnp.where(X > 0, y, 0),
        lambda jnp, lax, y: y[1:],
        lambda jnp, lax, y: y[jnp.array([1, 2])],
        lambda jnp, lax, y: y.at[0].set(1),
        lambda jnp, lax, y: lax.cond(y[1] < 0, lambda: y[1:], lambda: y[:2]),
    ],
    ids=["select", "slice", "gather", "scatter", "branch"],
)
@pytest.mark.parametrize("is_discarded_first", [True, False])
def test_a_nan_that_is_thrown_away_is_passed_over(discard, is_discarded_first):
    import jax.numpy as jnp
    from jax import lax

    def model(x):
        if is_discarded_first:
            return jnp.sqrt(discard(jnp, lax, jnp.log(x))).sum()
        # The operand of the square root has the other NaN too.
        return discard(jnp, lax, jnp.where(x == 0.5, -1, jnp.sqrt(jnp.log(x) - 1))).sum()

    assert report(model, X).startswith("'stablehlo.sqrt' op makes a NaN")


def test_the_first_of_two_that_reach_a_result_is_named():
    import jax.numpy as jnp

    assert "'stablehlo.log' op" in report(lambda x: jnp.sqrt(jnp.log(x)).sum(), X)


def test_a_nan_that_reaches_no_result_is_named_as_such():
    import jax.numpy as jnp

    found = report(lambda x: jnp.where(x > 0, jnp.log(x), 0), X)
    assert "'stablehlo.log' op makes a NaN" in found
    assert "no result has it" in found


def test_an_argument_is_named_before_a_nan_that_is_thrown_away():
    import jax.numpy as jnp

    found = report(lambda x, y: jnp.log(x)[1:] + y, X, np.float32([1, np.nan]))
    assert "that no op made: argument 1" in found


def test_an_infinity_that_a_maximum_drops_is_passed_over():
    import jax.numpy as jnp

    found = report(lambda x: 1 / jnp.maximum(jnp.log(x), 0), np.float32([0, 3]), infinity=True)
    assert "'stablehlo.divide' op makes an infinity" in found


def test_the_trip_is_the_one_whose_nan_is_kept():
    import jax.numpy as jnp
    from jax import lax

    assert "in trip 2" in report(lambda x: lax.fori_loop(0, 3, lambda i, _: jnp.log(x - i), x), X)


def test_a_loop_that_a_nan_keeps_going_is_stopped(monkeypatch):
    import jax.numpy as jnp
    from jax import lax

    monkeypatch.setattr("skerry.interpreter.nan_search._MOST_COMPARISONS", 5)
    found = report(lambda x: lax.while_loop(lambda y: ~(y < -9), jnp.log, x), np.array(0.5, "f"))
    assert "'stablehlo.log' op makes a NaN" in found
    assert "the run was stopped" in found
