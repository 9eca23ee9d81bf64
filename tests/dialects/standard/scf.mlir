module {
  func.func @scf(%arg0: i1, %arg1: index, %arg2: i32, %arg3: f32) {
    scf.if %arg0 {
      %c1_i32 = arith.constant 1 : i32
    }
    scf.if %arg0 {
    } else {
    } {note}
    %0 = scf.if %arg0 -> (f32) {
      scf.yield %arg3 : f32
    } else {
      scf.yield %arg3 : f32
    }
    scf.for %arg4 = %arg1 to %arg1 step %arg1 {
    }
    %1:2 = scf.for unsigned %arg4 = %arg2 to %arg2 step %arg2 iter_args(%arg5 = %arg3, %arg6 = %arg0) -> (f32, i1)  : i32 {
      scf.yield %arg5, %arg6 : f32, i1
    } {note}
    %2 = scf.while (%arg4 = %arg3) : (f32) -> i32 {
      scf.condition(%arg0) %arg2 : i32
    } do {
    ^bb0(%arg4: i32):
      scf.yield %arg3 : f32
    } attributes {note}
    scf.while : () -> () {
      scf.condition(%arg0)
    } do {
      scf.yield
    }
    %3 = scf.execute_region -> f32 {
      cf.br ^bb1
    ^bb1:  // pred: ^bb0
      scf.yield %arg3 : f32
    }
    scf.execute_region no_inline {
      scf.yield
    }
    %4 = scf.index_switch %arg1 -> f32 
    case 2 {
      scf.yield %arg3 : f32
    }
    case 5 {
      scf.yield %arg3 : f32
    }
    default {
      scf.yield %arg3 : f32
    }
    scf.index_switch %arg1 
    case 1 {
      scf.yield
    }
    default {
    }
    return
  }
}
