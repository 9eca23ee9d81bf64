"builtin.module"() ({
  "func.func"() <{function_type = (tensor<f32>) -> tensor<f32>, sym_name = "main"}> ({
  ^bb0(%arg0: tensor<f32> loc("island.mlir":1:1)):
    %0 = "tf_executor.graph"() ({
      %1:2 = "tf_executor.island"() ({
        "tf.TPUReplicateMetadata"() <{num_replicas = 1 : i64}> {_replication_info = "c"} : () -> () loc(#loc4)
        %2 = "tf.Neg"(%arg0) {_replication_info = "c"} : (tensor<f32>) -> tensor<f32> loc(#loc5)
        "tf_executor.yield"(%2) : (tensor<f32>) -> () loc(#loc6)
      }) : () -> (tensor<f32>, !tf_executor.control) loc(#loc3)
      "tf_executor.fetch"(%1#0) : (tensor<f32>) -> () loc(#loc7)
    }) : () -> tensor<f32> loc(#loc2)
    "func.return"(%0) : (tensor<f32>) -> () loc(#loc8)
  }) : () -> () loc(#loc1)
}) : () -> () loc(#loc)
#loc = loc("island.mlir":0:0)
#loc1 = loc("island.mlir":1:1)
#loc2 = loc("island.mlir":2:10)
#loc3 = loc("island.mlir":3:17)
#loc4 = loc("island.mlir":4:7)
#loc5 = loc("island.mlir":5:12)
#loc6 = loc("island.mlir":6:7)
#loc7 = loc("island.mlir":8:5)
#loc8 = loc("island.mlir":10:3)

{-#
  external_resources: {
    mlir_reproducer: {
      pipeline: "builtin.module(tf-executor-tpu-v1-island-outlining{skip-single-op},tf-executor-tpu-v1-island-outlining)",
      disable_threading: true,
      verify_each: true
    }
  }
#-}
