import json

import skerry
from skerry.cli.main import main
from skerry.ir.elements import HexDigits
from skerry.tools.stats import module_stats

TEXT = f"""
func.func @main(%a: tensor<f32>) -> tensor<f32> {{
  %0 = "tf.Const"() {{value = dense<"0x{bytes(range(200)).hex() * 4}"> : tensor<200xf32>}} : () -> tensor<200xf32>
  %1 = "tf.Const"() {{value = dense<1.0> : tensor<1000xbf16>}} : () -> tensor<1000xbf16>
  "my.op"() {{nested = [{{elided = dense_resource<__elided__> : tensor<10xi64>}}]}} : () -> ()
  %2 = "tf.Const"() {{value = dense<["ab", "c"]> : tensor<2x!tf_type.string>}} : () -> tensor<2x!tf_type.string>
  return %a : tensor<f32>
}}
module @inner {{ func.func private @main(i1, i1) }}
"""


def test_counts_without_decoding(monkeypatch):
    module = skerry.parse(TEXT)
    monkeypatch.delattr(HexDigits, "read")
    declared = {"flops": 0, "bytes": 0, "peak_bytes": 0, "uncounted_ops": 1}
    main = {"flops": 0, "bytes": 0, "peak_bytes": 2004, "uncounted_ops": 1}
    assert module_stats(module) == {
        "ops": 8,
        "ops_by_dialect": {"func": 3, "tf": 3, "builtin": 1, "my": 1},
        "ops_by_name": {
            "tf.Const": 3,
            "func.func": 2,
            "builtin.module": 1,
            "func.return": 1,
            "my.op": 1,
        },
        "functions": [
            {"name": "main", "arguments": 1, "results": 1, "ops": 5, **main},
            {"name": "inner::main", "arguments": 2, "results": 0, "ops": 0, **declared},
        ],
        "constants": 4,
        "constant_bytes": 800 + 2000 + 80 + 3,
        "stored_bytes": 800 + 2 + 0 + 3,
        "transfers": dict.fromkeys(
            ("to_host", "to_device", "bytes_to_host", "bytes_to_device", "unsized"), 0
        ),
    }


def stats(tmp_path, capsys, text, *flags):
    (tmp_path / "in.mlir").write_text(text)
    assert main(["stats", str(tmp_path / "in.mlir"), *flags]) == 0
    return capsys.readouterr().out


def test_json(tmp_path, capsys):
    assert json.loads(stats(tmp_path, capsys, TEXT, "--json")) == module_stats(skerry.parse(TEXT))


def test_tables(tmp_path, capsys):
    lines = stats(tmp_path, capsys, TEXT, "--top", "2").splitlines()
    assert lines[0] == "8 ops, 2 functions, 4 constants of 2,883 bytes (805 stored)"
    assert lines[7:11] == [
        "Op         Count  Share",
        "tf.Const       3  37.5%",
        "func.func      2  25.0%",
        "... and 3 more",
    ]


def test_an_empty_module(tmp_path, capsys):
    assert stats(tmp_path, capsys, "") == "0 ops, 0 functions, 0 constants of 0 bytes (0 stored)\n"


def test_names_cannot_drive_the_terminal(tmp_path, capsys):
    assert r"my.\1B[2J\FF" in stats(tmp_path, capsys, r'"my.\1B[2J\FF"() : () -> ()')
