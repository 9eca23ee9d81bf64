import re

import numpy as np
import pytest
from support import dump

import skerry


def infeed(*results, attributes=""):
    return skerry.parse(f"""
        func.func @main(%token: !mhlo.token) {{
          %r:{len(results)} = "mhlo.infeed"(%token) {{{attributes}}} : (!mhlo.token) -> ({", ".join(results)})
          return
        }}""")


def layout(module, **options):
    skerry.run(module, "xla-adjust-layout", **options)
    return next(module.walk("mhlo.infeed")).attrs.get("layout").text


PAIR = "tensor<32x128xf32>", "tensor<8x2xi32>", "!mhlo.token"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tf2_9.infeed.mlir", "[[2, 1, 0, 3], [0], [1, 2, 0]]"),
        ("tf2_4.tuple_infeed.mlir", "[[[2, 1, 0, 3], [0], [1, 2, 0]]]"),
    ],
)
def test_real_dumps(name, expected):
    module = skerry.parse(dump(name))
    assert layout(module) == expected
    assert layout(module) == expected


def test_layouts_nest_as_tuples_do_and_leave_tokens_out():
    assert layout(infeed("!mhlo.token")) == "[]"
    nested = "tuple<tuple<>, tensor<2x3xf32>, tuple<tensor<f32>, !mhlo.token>>"
    assert layout(infeed(nested, "!mhlo.token")) == "[[[], [1, 0], [[]]]]"


@pytest.mark.parametrize("written", ["[[0, 1], [1, 0]]", "[[0, 1], [1, 0], unit]"])
def test_a_layout_is_kept(written):
    assert layout(infeed(*PAIR, attributes=f"layout = {written}")) == written


@pytest.mark.parametrize(
    "written",
    ["[[0, 0], [1, 0]]", "[[0, 1]]", "[0, 1]", '[[0, "1"], [1, 0]]', "[[0, 1], [1, 0], [0]]"],
)
def test_a_bad_layout_is_an_error(written):
    with pytest.raises(skerry.Error, match=r":3:\d+: error: 'mhlo.infeed' op .*layout"):
        layout(infeed(*PAIR, attributes=f"layout = {written}"))


@pytest.mark.parametrize("keyword", ["source", "layouts"])
def test_a_callable_is_asked_first(keyword):
    def device(type):
        return np.array([0, 1]) if type.shape == (32, 128) else None

    assert layout(infeed(*PAIR), **{keyword: device}) == "[[0, 1], [0, 1]]"


@pytest.mark.parametrize("answer", [[0], [1, 2], "01", 3, [0.0, 1.0], [False, True]])
def test_a_bad_answer_is_an_error(answer):
    module = infeed(*PAIR)
    with pytest.raises(
        skerry.Error, match="no permutation of the dimensions of tensor<32x128xf32>"
    ):
        layout(module, source=lambda type: answer)
    assert "layout" not in str(module)


def test_layouts_from_a_file(tmp_path):
    path = tmp_path / "layouts.json"
    path.write_text('{"32x128xf32": [0, 1], "tensor<8x2xi32>": [1, 0], "complex<f32>": []}')
    module = skerry.run(infeed(*PAIR), f"xla-adjust-layout{{layouts={path}}}")
    assert "layout = [[0, 1], [1, 0]]" in str(module)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n "2xf32": [0}', "layouts.json:2:13: error: layouts are not JSON"),
        ("[[0]]", "layouts.json:1:1: error: layouts must be a JSON object"),
        ('{\n "2x3xf32": [0, 2]}', "layouts.json:2:2: error: bad layout: [0, 2] is no permutation"),
        ('{"?x3xf32": [0, 1]}', "layouts.json:1:2: error: '?x3xf32' is no static type"),
        (None, "cannot read the layouts in"),
    ],
)
def test_a_bad_file_is_an_error(tmp_path, text, message):
    path = tmp_path / "layouts.json"
    if text is not None:
        path.write_text(text)
    with pytest.raises(skerry.Error, match=re.escape(message)):
        layout(infeed(*PAIR), layouts=path)
