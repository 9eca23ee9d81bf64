module {
  func.func @cf(%arg0: i1, %arg1: i32) {
    cf.assert %arg0, "must hold"
    cf.cond_br %arg0, ^bb1(%arg1 : i32), ^bb2 {note}
  ^bb1(%0: i32):  // 2 preds: ^bb0, ^bb1
    cf.switch %0 : i32, [
      default: ^bb2,
      4294967295: ^bb3(%0, %arg0 : i32, i1),
      42: ^bb1(%arg1 : i32)
    ]
  ^bb2:  // 2 preds: ^bb0, ^bb1
    cf.cond_br %arg0 weights([1, 9]), ^bb4, ^bb3(%arg1, %arg0 : i32, i1)
  ^bb3(%1: i32, %2: i1):  // 2 preds: ^bb1, ^bb2
    cf.switch %1 : i32, [
      default: ^bb4]
  ^bb4:  // 2 preds: ^bb2, ^bb3
    cf.br ^bb5(%arg1 : i32)
  ^bb5(%3: i32):  // pred: ^bb4
    return
  }
}
