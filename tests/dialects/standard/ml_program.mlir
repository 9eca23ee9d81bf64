#extern = #ml_program.extern : tensor<4xi32>
module {
  ml_program.global private @"1/a b"(dense<4> : tensor<4xi32>) : tensor<4xi32>
  ml_program.global public mutable @counter : i32 {note}
  ml_program.global private mutable @outside(#extern) : tensor<?xi32>
  ml_program.func @step(%arg0: i32) -> i32 {
    %_12Fa_b = ml_program.global_load_const @"1/a b" : tensor<4xi32>
    %counter = ml_program.global_load @counter : i32
    %counter_0 = ml_program.global_load @counter : i32 {note}
    ml_program.global_store @counter = %arg0 : i32
    ml_program.return %counter : i32
  }
  ml_program.subgraph @graph() -> i32 {
    %0 = ml_program.token
    %result, %produceToken = ml_program.global_load_graph @counter ordering(() -> !ml_program.token) : i32
    %1 = ml_program.global_store_graph @counter = %result ordering(%0, %produceToken -> !ml_program.token) : i32
    ml_program.output %result : i32
  }
}
