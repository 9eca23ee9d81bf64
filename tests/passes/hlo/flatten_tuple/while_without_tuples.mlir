// RUN: diff <(skerry-opt %s) <(skerry-opt %s --mhlo-flatten-tuple)
// RUN: skerry-opt %s --mhlo-flatten-tuple | FileCheck %s
// TensorFlow 2.22: after --stablehlo-legalize-to-hlo, the attributes survive.
// Expected: the loop and its attributes are unchanged.
func.func @main(%init: tensor<i1>) -> tensor<i1> {
  %r = "stablehlo.while"(%init) ({
  ^bb0(%s: tensor<i1>):
    "stablehlo.return"(%s) : (tensor<i1>) -> ()
  }, {
  ^bb0(%s: tensor<i1>):
    %stop = stablehlo.constant dense<false> : tensor<i1>
    "stablehlo.return"(%stop) : (tensor<i1>) -> ()
  }) {mhlo.frontend_attributes = {unroll = "2"}} : (tensor<i1>) -> tensor<i1>
  func.return %r : tensor<i1>
}
// CHECK: stablehlo.while(%iterArg = %arg0) : tensor<i1> attributes {mhlo.frontend_attributes = {unroll = "2"}}
