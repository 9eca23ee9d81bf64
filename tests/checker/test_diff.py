"""`skerry diff`."""

import json

from support import command

import skerry
from skerry.tools.module_diff import diff_lines, diff_modules

T = "tensor<4xf32>"


def layers(epsilon="1.0", last="tanh", name="Block"):
    lines = []
    for n in range(12):
        lines += [
            f"%c{n} = stablehlo.constant dense<{epsilon}> : {T}",
            f'%a{n} = stablehlo.add %x{n}, %c{n} : {T} loc("{name}_{n}/add")',
            f"%x{n + 1} = stablehlo.{last if n == 11 else 'tanh'} %a{n} : {T}",
        ]
    return f"func.func @main(%x0: {T}) -> {T} {{\n" + "\n".join(lines) + f"\nreturn %x12 : {T}\n}}"


def test_every_change_is_listed_and_repeats_are_grouped():
    diff = diff_modules(skerry.parse(layers()), skerry.parse(layers("2.0", "sine")))
    assert [change["count"] for change in diff["changes"]] == [12, 1]
    places = diff["changes"][0]["places"]
    assert {place["layer"]: place["after"]["line"] for place in places} == {
        f"Block_{n}/add": 2 + 3 * n for n in range(12)
    }
    text = "\n".join(line for _, line in diff_lines(diff))
    assert "the same change in 12 layers" in text
    assert "2. tanh → sine" in text


def test_names_order_and_calls_are_no_changes():
    before = skerry.parse(layers())
    after = skerry.run(before.clone(), "cse,partition{supported=*.add}")
    assert len(after.functions) > 1
    assert diff_modules(before, after)["changes"] == []


def test_the_command_gives_json_and_a_page(tmp_path):
    (tmp_path / "a.mlir").write_text(layers(name="<script>"))
    (tmp_path / "b.mlir").write_text(layers("2.0"))

    def run(*arguments):
        return command("diff", "a.mlir", *arguments, program="skerry", cwd=tmp_path)

    done = run("b.mlir", "--json")
    assert (done.returncode, json.loads(done.stdout)["changes"][0]["count"]) == (1, 12)
    assert run("b.mlir", "-o", "diff.html").returncode == 1
    page = (tmp_path / "diff.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;_3/add" in page
    assert "<script>" not in page
    assert (run("a.mlir").stdout, run("absent.mlir").returncode) == ("no change\n", 2)


def test_buffers_of_a_loop_that_start_alike_are_not_taken_for_each_other():
    def scan(name):
        return skerry.parse(f"""func.func @main(%x: {T}, %p: tensor<i1>) -> {T} {{
          %r:2 = stablehlo.while(%a = %x, %b = %x) : {T}, {T} cond {{
            stablehlo.return %p : tensor<i1>
          }} do {{
            %s = stablehlo.sine %a : {T}
            %t = stablehlo.tanh %b : {T}
            stablehlo.return %s, %t : {T}, {T}
          }}
          %y = stablehlo.{name} %x : {T}
          %u = stablehlo.subtract %r#0, %y : {T}
          %v = stablehlo.subtract %r#1, %y : {T}
          %z = stablehlo.add %u, %v : {T}
          return %z : {T}
        }}""")

    changes = diff_modules(scan("abs"), scan("negate"))["changes"]
    assert [change["summary"] for change in changes] == ["abs → negate"]
