// RUN: skerry-opt %s --tf-group-by-dialect | FileCheck %s
// TensorFlow 2.22: "non-exported function @tf1 should be private".
// Expected: in a saved-model module, new functions are private.

// CHECK: func.func private @tf1({{.*}}dialect = "tf"
module attributes {tf_saved_model.semantics} {
  func.func @main(%x: tensor<f32> {tf_saved_model.index_path = [0]}) -> (tensor<f32> {tf_saved_model.index_path = []}) attributes {tf_saved_model.exported_names = ["main"]} {
    %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
    func.return %a : tensor<f32>
  }
}
