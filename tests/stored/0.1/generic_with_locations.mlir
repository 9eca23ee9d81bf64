"builtin.module"() ({
  "func.func"() <{function_type = (tensor<f32>) -> tensor<f32>, sym_name = "main"}> ({
  ^bb0(%arg0: tensor<f32> loc("examples/two_dialects.mlir":1:1)):
    %0 = "tf.Neg"(%arg0) : (tensor<f32>) -> tensor<f32> loc(#loc2)
    %1 = "stablehlo.sine"(%0) : (tensor<f32>) -> tensor<f32> loc(#loc3)
    %2 = "stablehlo.add"(%1, %arg0) : (tensor<f32>, tensor<f32>) -> tensor<f32> loc(#loc4)
    "func.return"(%2) : (tensor<f32>) -> () loc(#loc5)
  }) : () -> () loc(#loc1)
}) : () -> () loc(#loc)
#loc = loc("examples/two_dialects.mlir":0:0)
#loc1 = loc("examples/two_dialects.mlir":1:1)
#loc2 = loc("examples/two_dialects.mlir":2:8)
#loc3 = loc("examples/two_dialects.mlir":3:8)
#loc4 = loc("examples/two_dialects.mlir":4:8)
#loc5 = loc("examples/two_dialects.mlir":5:3)
