"""The passes that split a cluster between host and device, on generated programs."""

from collections import Counter

import numpy as np
import pytest
from properties.host_programs import LEAST_CHANGED_ON_HOST, host_programs

import skerry


def keys(module, *names, attribute="key"):
    return [op.string_attr(attribute) for op in module.walk(*names)]


def test_the_output_is_valid_and_each_transfer_has_its_other_end():
    changed = Counter()
    for text in host_programs(20):
        module = skerry.parse(text)
        for name in LEAST_CHANGED_ON_HOST:
            before = str(module)
            changed[name] += str(skerry.run(module, name)) != before
        skerry.run(module, "verify-clustering-pass")
        exchanges = list(module.walk("tf._XlaHostComputeMlir"))
        sent = [op.string_attr("send_key") for op in exchanges if op.operands]
        sent += keys(module, "tf.XlaSendToHost")
        assert sorted(sent) == sorted(keys(module, "tf._XlaRecvAtHost"))
        received = [op.string_attr("recv_key") for op in exchanges if op.results]
        assert received == keys(module, "tf._XlaSendFromHost")
    assert Counter(LEAST_CHANGED_ON_HOST) - changed == Counter()


def test_the_checker_proves_each_pass_in_memory_and_between_files():
    for text in host_programs(20, seed=1):
        module = skerry.parse(text)
        for name in list(LEAST_CHANGED_ON_HOST)[:-1]:
            before = module.clone()
            skerry.run(module, name)
            assert skerry.check(before, module).basis == "proved", text
            files = skerry.parse(str(before)), skerry.parse(str(module))
            assert skerry.check(*files).basis == "proved", text


@pytest.mark.tensorflow
def test_the_interpreter_gives_the_same_numbers_with_the_host_ops_taken_out():
    for text in host_programs(20):
        before, after = skerry.parse(text), skerry.run(skerry.parse(text), [*LEAST_CHANGED_ON_HOST])
        for flag in (True, False):
            inputs = np.float32(0.75), np.float32(-2.5), np.bool_(flag)
            assert skerry.execute(after, *inputs) == skerry.execute(before, *inputs), text
