import pytest
from support import dump, opt


@pytest.mark.parametrize(
    "name",
    [
        "conds.regions",
        "lstm_grad.executor",
        "lstm_grad.regions",
        "mixed_dialects",
        "saved_model",
        "tpu_towers.cluster",
        "tpu_v1.coarsened",
        "tpu_v1.imported",
        "v1_control_flow",
    ],
)
def test_dumps_of_todays_tensorflow_come_back_byte_for_byte(name):
    text = dump(f"{name}.mlir")
    assert opt(text) == text
