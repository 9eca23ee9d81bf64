import os
import subprocess
from contextlib import suppress
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import command

import skerry
from skerry.pipeline.checking import CheckEach
from skerry.pipeline.runner import VerifyEach, run_steps
from skerry.pipeline.steps import Step
from skerry.tools.report import Report
from skerry.tools.report.diff import align

MARKUP = "</script><script>document.title = 'taken'</script><img src=x>&amp;"


class Page(HTMLParser):
    """The text of each element, by tag and by class."""

    def __init__(self, html):
        super().__init__()
        self.elements, self._open = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append(([tag, *dict(attributes).get("class", "").split()], []))
        if tag not in ("meta", "col"):
            self._open.append(self.elements[-1][1])

    def handle_endtag(self, tag):
        self._open.pop()

    def handle_data(self, data):
        for pieces in self._open:
            pieces.append(data)

    def texts(self, *keys):
        return ["".join(pieces) for has, pieces in self.elements if set(keys) <= set(has)]


def chain(length, attributes=""):
    ops = [
        f'%{n + 1} = "tf.Abs"(%{n}) {attributes}: (tensor<f32>) -> tensor<f32>'
        for n in range(length)
    ]
    return f"func.func @f(%0: tensor<f32>) -> tensor<f32> {{ {' '.join(ops)} return %{length} : tensor<f32> }}"


def report(text, *passes, check=False):
    checker = CheckEach()
    recorder = Report("in.mlir", checker.verdicts if check else None)
    steps = [Step(each.__name__, each) for each in passes]
    with suppress(skerry.Error, ZeroDivisionError):
        run_steps(skerry.parse(text), steps, [recorder, *[checker] * check, VerifyEach()])
    return recorder.html()


def nothing(module):
    pass


def drop_first(module):
    op = next(module.walk("tf.Abs"))
    op.replace_with(op.operands)


def mark_all(module):
    for op in module.walk("tf.Abs"):
        op.attributes["mark"] = op.attributes.get("mark", 0) + 1


def test_renumbering_is_no_change():
    page = Page(report(chain(50), drop_first, nothing))
    assert [text[:18] for text in page.texts("td", "removed")] == [
        '%1 = "tf.Abs"(%0) ',
        '%2 = "tf.Abs"(%1) ',
    ]
    assert [text[:18] for text in page.texts("td", "added")] == ['%2 = "tf.Abs"(%0) ']
    assert page.texts("mark") == ["%1", "%0"]
    assert page.texts("li") == ["tf.Abs 50 → 49"]
    assert page.texts("small") == ["2 lines changed", "no change"]


def test_a_new_op_changes_only_its_own_line():
    def add(module):
        first = next(module.walk("tf.Abs"))
        skerry.Builder.before(first).create("tf.Neg", first.operands, first.result_types)

    page = Page(report(chain(50), add))
    assert page.texts("td", "removed") == []
    assert page.texts("td", "added") == ['%new1 = "tf.Neg"(%0) : (tensor<f32>) -> tensor<f32>']


def test_ops_keep_their_names_as_they_enter_and_leave_islands():
    def wrap(module):
        skerry.run(module, "tf-functional-to-executor-conversion,tf-executor-break-up-islands")

    def unwrap(module):
        skerry.run(module, "tf-executor-to-functional-conversion")

    added = Page(report(chain(3), wrap, unwrap)).texts("td", "added")
    assert any(text.startswith("%2, ") and 'wraps "tf.Abs"(%1)' in text for text in added)
    assert any(text.startswith('%2 = "tf.Abs"(%1)') for text in added)


def test_a_moved_op_is_shown_as_moved():
    def move(module):
        first, *_, last = module.walk("my.*")
        first.move_after(last)

    page = Page(report("".join(f'"my.op{n}"() : () -> () ' for n in range(9)), move))
    assert page.texts("td", "moved") == ['"my.op0"() : () -> ()'] * 2


def test_a_change_inside_a_large_constant_is_counted():
    def constant(start):
        return f'"my.op"() {{value = dense<{list(range(start, start + 200))}> : tensor<200xi32>}} : () -> ()'

    def change(module):
        module.body.first.attrs = skerry.parse(constant(1)).body.first.attrs

    assert Page(report(constant(0), change)).texts("small") == ["1 large constant changed"]


def test_a_change_at_the_end_of_a_long_line_stays_in_view():
    page = Page(report(chain(1, f'{{a = "{"x " * 5000}"}}'), mark_all))
    (line,) = page.texts("td", "added")
    assert len(line) < 1000
    assert "mark = 1" in line


def test_verdicts():
    page = Page(report(chain(1), nothing, drop_first, nothing, check=True))
    assert page.texts("span", "badge")[:2] == ["equivalent", "different"]
    assert "changed what the program does" in page.texts("pre", "error")[0]
    assert len(page.texts("details")) == 2


def test_a_crash_is_shown_with_what_the_pass_had_done():
    def crash(module):
        drop_first(module)
        return 1 / 0

    page = Page(report(chain(2), crash))
    assert "ZeroDivisionError" in page.texts("pre", "error")[0]
    assert page.texts("td", "removed")


def test_an_invalid_module_is_shown():
    def invalidate(module):
        module.functions[0].body.last.erase()

    page = Page(report(chain(2), invalidate))
    assert "left the module invalid" in page.texts("pre", "error")[0]


def test_no_pass():
    assert "No pass ran." in report(chain(1))


def test_a_huge_diff_is_cut():
    html = report(chain(6000), mark_all)
    assert len(html) < 700_000
    assert "6,000 lines changed" in html
    assert "more changed lines left out" in html


@given(*[st.lists(st.sampled_from("abcdefgh"))] * 2, st.sampled_from([1, 150]))
def test_alignment_keeps_every_line_in_order(before, after, repeats):
    before, after = before * repeats, after * repeats
    rows = align(before, after)
    assert [left.text for left, _ in rows if left] == before
    assert [right.text for _, right in rows if right] == after
    assert all(left.text == right.text for left, right in rows if left and left.change == "same")


@pytest.mark.program("chromium")
def test_input_stays_text_in_a_browser(tmp_path):
    source, html = tmp_path / "<i>.mlir", tmp_path / "run.html"
    source.write_text(chain(1, f'{{note = "{MARKUP}"}}'))
    done = command(source, "--tf-functional-to-executor-conversion", "--check", "--report", html)
    assert done.returncode == 0, done.stderr
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync dump-dom"
    line = [
        "chromium",
        *[f"--{flag}" for flag in flags.split()],
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    line += ["--no-sandbox"] if os.geteuid() == 0 else []
    page = Page(subprocess.check_output([*line, html.as_uri()], text=True, timeout=120))
    assert page.texts("title") == [f"Skerry: {source}"]
    assert page.texts("script") == page.texts("img") == page.texts("i") == []
    assert any(MARKUP in text for text in page.texts("td"))
    assert "equivalent" in page.texts("badge")
