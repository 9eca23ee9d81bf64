"""Transfers between host and device, in the statistics and the report."""

import skerry
from skerry.pipeline.parsing import parse_pipeline
from skerry.pipeline.runner import run_steps
from skerry.tools.report.recording import Report
from skerry.tools.stats import module_stats
from skerry.tools.transfers import describe_transfers

CLUSTER = """
func.func @main(%x: tensor<4xf32>) -> tensor<2xf64> {
  %0 = "tf_device.cluster"() ({
    %a, %b = "tf.Device"(%x) : (tensor<4xf32>) -> (tensor<4xf32>, tensor<?xf32>)
    %c = "tf.Host"(%a, %b, %x) {_xla_outside_compilation = "0"}
      : (tensor<4xf32>, tensor<?xf32>, tensor<4xf32>) -> tensor<3xi8>
    %d = "tf.Device"(%c) : (tensor<3xi8>) -> tensor<2xf64>
    "tf.Host"(%d) {_xla_outside_compilation = "0"} : (tensor<2xf64>) -> ()
    tf_device.return %d : tensor<2xf64>
  }) : () -> tensor<2xf64>
  return %0 : tensor<2xf64>
}"""
SUMMARY = (
    "2 transfers to the host (32 bytes), 1 to the device (3 bytes), with 1 tensor of unknown size"
)


def test_each_transfer_counts_once_though_it_has_two_ends():
    module = skerry.parse(CLUSTER)
    assert describe_transfers(module_stats(module)["transfers"]) == ""
    skerry.run(module, "tf-extract-outside-compilation")
    assert describe_transfers(module_stats(module)["transfers"]) == SUMMARY


def test_the_report_says_which_pass_made_them():
    report = Report("input.mlir")
    run_steps(skerry.parse(CLUSTER), parse_pipeline("tf-extract-outside-compilation"), [report])
    assert f"no transfers → {SUMMARY}" in report.html()


def test_an_hlo_send_counts_only_if_it_goes_to_the_host():
    sends = [
        f"""%{flag} = "stablehlo.send"(%x, %t) {{is_host_transfer = {flag},
              channel_handle = #stablehlo.channel_handle<handle = 1, type = {kind}>}}
              : (tensor<4xf32>, !stablehlo.token) -> !stablehlo.token"""
        for flag, kind in (("true", 2), ("false", 1))
    ]
    text = f"func.func @f(%x: tensor<4xf32>, %t: !stablehlo.token) {{ {' '.join(sends)} return }}"
    transfers = module_stats(skerry.parse(text))["transfers"]
    assert (transfers["to_host"], transfers["bytes_to_host"], transfers["to_device"]) == (1, 16, 0)
