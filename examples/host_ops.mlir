// A TPU computation with three conditionals on one predicate. Each has an op that runs on the host.
!matrix = tensor<8x8xf32>
!variable = tensor<!tf_type.resource<tensor<8x8xf32>>>

func.func @step(%x: !matrix, %limit: tensor<f32>, %weights: !variable) -> !matrix {
  "tf.TPUReplicateMetadata"() {_tpu_replicate = "step", num_replicas = 1, num_cores_per_replica = 1} : () -> ()
  %axes = "tf.Const"() {value = dense<[0, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %w = "tf.ReadVariableOp"(%weights) {_tpu_replicate = "step"} : (!variable) -> !matrix
  %y0 = "tf.MatMul"(%x, %w) {_tpu_replicate = "step"} : (!matrix, !matrix) -> !matrix
  %top = "tf.Max"(%y0, %axes) {_tpu_replicate = "step"} : (!matrix, tensor<2xi32>) -> tensor<f32>
  %large = "tf.Greater"(%top, %limit) {_tpu_replicate = "step"} : (tensor<f32>, tensor<f32>) -> tensor<i1>
  %y1 = "tf.IfRegion"(%large) ({
    %host = "tf.Sin"(%y0) {_xla_outside_compilation = "1"} : (!matrix) -> !matrix
    %sum = "tf.AddV2"(%y0, %host) : (!matrix, !matrix) -> !matrix
    "tf.Yield"(%sum) : (!matrix) -> ()
  }, {
    "tf.Yield"(%y0) : (!matrix) -> ()
  }) {_tpu_replicate = "step", is_stateless = true} : (tensor<i1>) -> !matrix
  %y2 = "tf.IfRegion"(%large) ({
    %host = "tf.Cos"(%y0) {_xla_outside_compilation = "2"} : (!matrix) -> !matrix
    %sum = "tf.AddV2"(%y1, %host) : (!matrix, !matrix) -> !matrix
    "tf.Yield"(%sum) : (!matrix) -> ()
  }, {
    "tf.Yield"(%y1) : (!matrix) -> ()
  }) {_tpu_replicate = "step", is_stateless = true} : (tensor<i1>) -> !matrix
  %y3 = "tf.IfRegion"(%large) ({
    %host = "tf.Tanh"(%y0) {_xla_outside_compilation = "3"} : (!matrix) -> !matrix
    %sum = "tf.AddV2"(%y2, %host) : (!matrix, !matrix) -> !matrix
    "tf.Yield"(%sum) : (!matrix) -> ()
  }, {
    "tf.Yield"(%y2) : (!matrix) -> ()
  }) {_tpu_replicate = "step", is_stateless = true} : (tensor<i1>) -> !matrix
  %out = "tf.TPUReplicatedOutput"(%y3) : (!matrix) -> !matrix
  return %out : !matrix
}
