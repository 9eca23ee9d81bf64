module {
  func.func @memref(%arg0: index, %arg1: f32) {
    %alloc = memref.alloc(%arg0) : memref<?xf32>
    %alloca = memref.alloca() : memref<2x2xf32>
    memref.store %arg1, %alloca[%arg0, %arg0] : memref<2x2xf32>
    %0 = memref.load %alloc[%arg0] : memref<?xf32>
    %dim = memref.dim %alloc, %arg0 : memref<?xf32>
    %cast = memref.cast %alloca : memref<2x2xf32> to memref<?x?xf32>
    memref.dealloc %alloc : memref<?xf32>
    return
  }
}
