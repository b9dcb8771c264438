builtin.module {
  func.func @main(%0: tensor<3xf64>, %1: tensor<3xf64>, %2: tensor<3xi64>, %3: tensor<4xi64>, %4: tensor<3x3xf64>, %5: tensor<3x3xf64>, %6: tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, %7: tensor<3x3xcomplex<f64>, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed(nonunique), d1 : singleton) }>>, %8: tensor<2x3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1, d2) -> (d0 : compressed(nonunique), d1 : singleton(nonunique), d2 : singleton) }>>) -> (tensor<3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xcomplex<f64>, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xcomplex<f64>, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed(nonunique), d1 : singleton) }>>, tensor<3xf64>, tensor<2x3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1, d2) -> (d0 : compressed(nonunique), d1 : singleton(nonunique), d2 : singleton) }>>, tensor<2x3xf64>, i64, tensor<?xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xcomplex<f64>, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed(nonunique), d1 : singleton) }>>, tensor<3x3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed(nonunique), d1 : singleton) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed, d1 : dense) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x4xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<9x9xcomplex<f64>, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) {
    %9 = prim.pattern_of %6 : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> !prim.pattern<3, 3>
    %10 = prim.entries %9 : (!prim.pattern<3, 3>) -> i64
    %11 = prim.values_of %6 : (tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>) -> tensor<?xf64>
    %12 = prim.coordinate %9 {axis = 0} : (!prim.pattern<3, 3>) -> tensor<?xi32>
    %13 = prim.coordinate %9 {axis = 1} : (!prim.pattern<3, 3>) -> tensor<?xi32>
    %14 = prim.gather %0, %13 : (tensor<3xf64>, tensor<?xi32>) -> tensor<?xf64>
    %15 = prim.product %11, %14 : tensor<?xf64>
    %16 = prim.scatter %15, %12 {combiner = "sum", shape = [3]} : (tensor<?xf64>, tensor<?xi32>) -> tensor<3xf64>
    %17 = prim.gather %4, %12, %13 : (tensor<3x3xf64>, tensor<?xi32>, tensor<?xi32>) -> tensor<?xf64>
    %18 = prim.multiply %11, %17 : tensor<?xf64>
    %19 = prim.assemble %9, %18 {format = "csr"} : (!prim.pattern<3, 3>, tensor<?xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    %20 = prim.convert %11 {dtype = complex<f64>} : (tensor<?xf64>) -> tensor<?xcomplex<f64>>
    %21 = prim.pattern_of %7 : (tensor<3x3xcomplex<f64>, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed(nonunique), d1 : singleton) }>>) -> !prim.pattern<3, 3>
    %22 = prim.values_of %7 : (tensor<3x3xcomplex<f64>, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed(nonunique), d1 : singleton) }>>) -> tensor<?xcomplex<f64>>
    %23 = prim.union %9, %21 : !prim.pattern<3, 3>
    %24 = prim.positions %23, %9 : (!prim.pattern<3, 3>, !prim.pattern<3, 3>) -> tensor<?xi64>
    %25 = prim.positions %9, %23 : (!prim.pattern<3, 3>, !prim.pattern<3, 3>) -> tensor<?xi64>
    %26 = prim.remap %20, %24, %25 {partial = true} : (tensor<?xcomplex<f64>>, tensor<?xi64>, tensor<?xi64>) -> tensor<?xcomplex<f64>>
    %27 = prim.positions %23, %21 : (!prim.pattern<3, 3>, !prim.pattern<3, 3>) -> tensor<?xi64>
    %28 = prim.positions %21, %23 : (!prim.pattern<3, 3>, !prim.pattern<3, 3>) -> tensor<?xi64>
    %29 = prim.remap %22, %27, %28 {partial = true} : (tensor<?xcomplex<f64>>, tensor<?xi64>, tensor<?xi64>) -> tensor<?xcomplex<f64>>
    %30 = prim.add %26, %29 : tensor<?xcomplex<f64>>
    %31 = prim.assemble %23, %30 {format = "csr"} : (!prim.pattern<3, 3>, tensor<?xcomplex<f64>>) -> tensor<3x3xcomplex<f64>, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    %32 = prim.multiplied %9, %9 : !prim.pattern<3, 3>
    %33 = prim.sparse_product %11, %11, %9, %9, %32 : (tensor<?xf64>, tensor<?xf64>, !prim.pattern<3, 3>, !prim.pattern<3, 3>, !prim.pattern<3, 3>) -> tensor<?xf64>
    %34 = prim.assemble %32, %33 {format = "csr"} : (!prim.pattern<3, 3>, tensor<?xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    %35 = prim.sin %11 : tensor<?xf64>
    %36 = prim.assemble %9, %35 {format = "csr"} : (!prim.pattern<3, 3>, tensor<?xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    %37 = prim.permuted %21 {axes = [1, 0]} : !prim.pattern<3, 3>
    %38 = prim.order %21 {axes = [1, 0]} : (!prim.pattern<3, 3>) -> tensor<?xi64>
    %39 = prim.order %37 {axes = [1, 0]} : (!prim.pattern<3, 3>) -> tensor<?xi64>
    %40 = prim.remap %22, %38, %39 {partial = false} : (tensor<?xcomplex<f64>>, tensor<?xi64>, tensor<?xi64>) -> tensor<?xcomplex<f64>>
    %41 = prim.assemble %37, %40 {format = "coo"} : (!prim.pattern<3, 3>, tensor<?xcomplex<f64>>) -> tensor<3x3xcomplex<f64>, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed(nonunique), d1 : singleton) }>>
    %42 = prim.scatter %11, %13 {combiner = "sum", shape = [3]} : (tensor<?xf64>, tensor<?xi32>) -> tensor<3xf64>
    %43 = prim.pattern_of %8 : (tensor<2x3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1, d2) -> (d0 : compressed(nonunique), d1 : singleton(nonunique), d2 : singleton) }>>) -> !prim.pattern<2, 3, 3>
    %44 = prim.values_of %8 : (tensor<2x3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1, d2) -> (d0 : compressed(nonunique), d1 : singleton(nonunique), d2 : singleton) }>>) -> tensor<?xf64>
    %45 = prim.constant dense<2.0> : tensor<f64>
    %46 = prim.multiply %44, %45 : (tensor<?xf64>, tensor<f64>) -> tensor<?xf64>
    %47 = prim.assemble %43, %46 {format = "coo"} : (!prim.pattern<2, 3, 3>, tensor<?xf64>) -> tensor<2x3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1, d2) -> (d0 : compressed(nonunique), d1 : singleton(nonunique), d2 : singleton) }>>
    %48 = prim.coordinate %43 {axis = 0} : (!prim.pattern<2, 3, 3>) -> tensor<?xi32>
    %49 = prim.coordinate %43 {axis = 1} : (!prim.pattern<2, 3, 3>) -> tensor<?xi32>
    %50 = prim.scatter %44, %48, %49 {combiner = "sum", shape = [2, 3]} : (tensor<?xf64>, tensor<?xi32>, tensor<?xi32>) -> tensor<2x3xf64>
    %51 = prim.constant dense<1.0> : tensor<f64>
    %52 = prim.add %11, %51 : (tensor<?xf64>, tensor<f64>) -> tensor<?xf64>
    %53 = prim.assemble %9, %52 {format = "csr"} : (!prim.pattern<3, 3>, tensor<?xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    %54 = prim.assemble %21, %22 {format = "csr"} : (!prim.pattern<3, 3>, tensor<?xcomplex<f64>>) -> tensor<3x3xcomplex<f64>, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    %55 = prim.assemble %9, %11 {format = "coo"} : (!prim.pattern<3, 3>, tensor<?xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed(nonunique), d1 : singleton) }>>
    %56 = prim.constant dense<0.0> : tensor<f64>
    %57 = prim.broadcast %56 {axes = [], shape = [9]} : (tensor<f64>) -> tensor<9xf64>
    %58 = prim.convert %12 {dtype = i64} : (tensor<?xi32>) -> tensor<?xi64>
    %59 = prim.constant dense<3> : tensor<i64>
    %60 = prim.multiply %58, %59 : (tensor<?xi64>, tensor<i64>) -> tensor<?xi64>
    %61 = prim.convert %13 {dtype = i64} : (tensor<?xi32>) -> tensor<?xi64>
    %62 = prim.add %60, %61 : tensor<?xi64>
    %63 = prim.put %57, %11, %62 : (tensor<9xf64>, tensor<?xf64>, tensor<?xi64>) -> tensor<9xf64>
    %64 = prim.reshape %63 {shape = [3, 3]} : (tensor<9xf64>) -> tensor<3x3xf64>
    %65, %66 = prim.from_rows %2, %3 {shape = [3, 3]} : (tensor<3xi64>, tensor<4xi64>) -> (!prim.pattern<3, 3>, !prim.pattern<?, 3>)
    %67 = prim.dim %66 {axis = 0} : (!prim.pattern<?, 3>) -> i64
    %68 = prim.coordinate %66 {axis = 0} : (!prim.pattern<?, 3>) -> tensor<?xi64>
    %69 = prim.coordinate %66 {axis = 1} : (!prim.pattern<?, 3>) -> tensor<?xi32>
    %70 = prim.gather %0, %69 : (tensor<3xf64>, tensor<?xi32>) -> tensor<?xf64>
    %71 = prim.scatter %70, %68, %67 {combiner = "merge", shape = ["?"]} : (tensor<?xf64>, tensor<?xi64>, i64) -> tensor<?xf64>
    %72 = prim.entries %65 : (!prim.pattern<3, 3>) -> i64
    %73 = prim.reshape %71, %72 {shape = ["?"]} : (tensor<?xf64>, i64) -> tensor<?xf64>
    %74 = prim.assemble %65, %73 {format = "csr"} : (!prim.pattern<3, 3>, tensor<?xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    %75, %76 = prim.from_coordinates %2, %2 {shape = [3, 3]} : (tensor<3xi64>, tensor<3xi64>) -> (!prim.pattern<3, 3>, !prim.pattern<?, 3>)
    %77 = prim.dim %76 {axis = 0} : (!prim.pattern<?, 3>) -> i64
    %78 = prim.coordinate %76 {axis = 0} : (!prim.pattern<?, 3>) -> tensor<?xi64>
    %79 = prim.coordinate %76 {axis = 1} : (!prim.pattern<?, 3>) -> tensor<?xi32>
    %80 = prim.gather %0, %79 : (tensor<3xf64>, tensor<?xi32>) -> tensor<?xf64>
    %81 = prim.scatter %80, %78, %77 {combiner = "merge", shape = ["?"]} : (tensor<?xf64>, tensor<?xi64>, i64) -> tensor<?xf64>
    %82 = prim.entries %75 : (!prim.pattern<3, 3>) -> i64
    %83 = prim.reshape %81, %82 {shape = ["?"]} : (tensor<?xf64>, i64) -> tensor<?xf64>
    %84 = prim.assemble %75, %83 {format = "coo"} : (!prim.pattern<3, 3>, tensor<?xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed(nonunique), d1 : singleton) }>>
    %85, %86 = prim.from_coordinates %2 {shape = [3]} : (tensor<3xi64>) -> (!prim.pattern<3>, !prim.pattern<?, 3>)
    %87 = prim.dim %86 {axis = 0} : (!prim.pattern<?, 3>) -> i64
    %88 = prim.coordinate %86 {axis = 0} : (!prim.pattern<?, 3>) -> tensor<?xi64>
    %89 = prim.coordinate %86 {axis = 1} : (!prim.pattern<?, 3>) -> tensor<?xi32>
    %90 = prim.gather %4, %89 : (tensor<3x3xf64>, tensor<?xi32>) -> tensor<?x3xf64>
    %91 = prim.scatter %90, %88, %87 {combiner = "merge", shape = ["?"]} : (tensor<?x3xf64>, tensor<?xi64>, i64) -> tensor<?x3xf64>
    %92 = prim.entries %85 : (!prim.pattern<3>) -> i64
    %93 = prim.reshape %91, %92 {shape = ["?", 3]} : (tensor<?x3xf64>, i64) -> tensor<?x3xf64>
    %94 = prim.assemble %85, %93 {format = "coo"} : (!prim.pattern<3>, tensor<?x3xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed, d1 : dense) }>>
    %95 = prim.not_equal %5, %56 : (tensor<3x3xf64>, tensor<f64>) -> tensor<3x3xi1>
    %96 = prim.nonzero %95 : (tensor<3x3xi1>) -> !prim.pattern<3, 3>
    %97 = prim.coordinate %96 {axis = 0} : (!prim.pattern<3, 3>) -> tensor<?xi32>
    %98 = prim.coordinate %96 {axis = 1} : (!prim.pattern<3, 3>) -> tensor<?xi32>
    %99 = prim.gather %5, %97, %98 : (tensor<3x3xf64>, tensor<?xi32>, tensor<?xi32>) -> tensor<?xf64>
    %100 = prim.assemble %96, %99 {format = "csr"} : (!prim.pattern<3, 3>, tensor<?xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    %101 = prim.slice %1 {starts = [1], steps = [1], shape = [2]} : (tensor<3xf64>) -> tensor<2xf64>
    %102, %103 = prim.banded {offsets = [0, 1], shape = [3, 3]} : () -> (!prim.pattern<3, 3>, tensor<?xi64>)
    %104 = prim.entries %102 : (!prim.pattern<3, 3>) -> i64
    %105 = prim.reshape %103, %104 {shape = ["?"]} : (tensor<?xi64>, i64) -> tensor<?xi64>
    %106 = prim.concat %0, %101 {axis = 0} : (tensor<3xf64>, tensor<2xf64>) -> tensor<5xf64>
    %107 = prim.gather %106, %105 : (tensor<5xf64>, tensor<?xi64>) -> tensor<?xf64>
    %108 = prim.assemble %102, %107 {format = "csr"} : (!prim.pattern<3, 3>, tensor<?xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    %109 = prim.broadcast %51 {axes = [], shape = [3]} : (tensor<f64>) -> tensor<3xf64>
    %110, %111 = prim.banded {offsets = [1], shape = [3, 4]} : () -> (!prim.pattern<3, 4>, tensor<?xi64>)
    %112 = prim.entries %110 : (!prim.pattern<3, 4>) -> i64
    %113 = prim.reshape %111, %112 {shape = ["?"]} : (tensor<?xi64>, i64) -> tensor<?xi64>
    %114 = prim.gather %109, %113 : (tensor<3xf64>, tensor<?xi64>) -> tensor<?xf64>
    %115 = prim.assemble %110, %114 {format = "csr"} : (!prim.pattern<3, 4>, tensor<?xf64>) -> tensor<3x4xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    %116, %117, %118 = prim.kronecker %9, %21 : (!prim.pattern<3, 3>, !prim.pattern<3, 3>) -> (!prim.pattern<9, 9>, tensor<?xi64>, tensor<?xi64>)
    %119 = prim.entries %116 : (!prim.pattern<9, 9>) -> i64
    %120 = prim.reshape %117, %119 {shape = ["?"]} : (tensor<?xi64>, i64) -> tensor<?xi64>
    %121 = prim.reshape %118, %119 {shape = ["?"]} : (tensor<?xi64>, i64) -> tensor<?xi64>
    %122 = prim.gather %11, %120 : (tensor<?xf64>, tensor<?xi64>) -> tensor<?xf64>
    %123 = prim.gather %22, %121 : (tensor<?xcomplex<f64>>, tensor<?xi64>) -> tensor<?xcomplex<f64>>
    %124 = prim.multiply %122, %123 : (tensor<?xf64>, tensor<?xcomplex<f64>>) -> tensor<?xcomplex<f64>>
    %125 = prim.assemble %116, %124 {format = "csr"} : (!prim.pattern<9, 9>, tensor<?xcomplex<f64>>) -> tensor<9x9xcomplex<f64>, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    %126 = prim.gather %4, %12 : (tensor<3x3xf64>, tensor<?xi32>) -> tensor<?x3xf64>
    %127 = prim.gather %4, %13 : (tensor<3x3xf64>, tensor<?xi32>) -> tensor<?x3xf64>
    %128 = prim.product %126, %127 : tensor<?x3xf64>
    %129 = prim.reduce %128 {combiner = "sum", keep = [0]} : (tensor<?x3xf64>) -> tensor<?xf64>
    %130 = prim.assemble %9, %129 {format = "csr"} : (!prim.pattern<3, 3>, tensor<?xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    %131 = prim.scatter %11, %12 {combiner = "max", shape = [3]} : (tensor<?xf64>, tensor<?xi32>) -> tensor<3xf64>
    %132 = prim.gather %131, %12 : (tensor<3xf64>, tensor<?xi32>) -> tensor<?xf64>
    %133 = prim.subtract %11, %132 : tensor<?xf64>
    %134 = prim.exp %133 : tensor<?xf64>
    %135 = prim.scatter %134, %12 {combiner = "sum", shape = [3]} : (tensor<?xf64>, tensor<?xi32>) -> tensor<3xf64>
    %136 = prim.gather %135, %12 : (tensor<3xf64>, tensor<?xi32>) -> tensor<?xf64>
    %137 = prim.divide %134, %136 : tensor<?xf64>
    %138 = prim.assemble %9, %137 {format = "csr"} : (!prim.pattern<3, 3>, tensor<?xf64>) -> tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
    func.return %16, %19, %31, %34, %36, %41, %42, %47, %50, %10, %11, %53, %54, %55, %64, %74, %84, %94, %100, %108, %115, %125, %130, %138 : tensor<3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xcomplex<f64>, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xcomplex<f64>, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed(nonunique), d1 : singleton) }>>, tensor<3xf64>, tensor<2x3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1, d2) -> (d0 : compressed(nonunique), d1 : singleton(nonunique), d2 : singleton) }>>, tensor<2x3xf64>, i64, tensor<?xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xcomplex<f64>, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed(nonunique), d1 : singleton) }>>, tensor<3x3xf64>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed(nonunique), d1 : singleton) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed, d1 : dense) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x4xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<9x9xcomplex<f64>, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>, tensor<3x3xf64, #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>>
  }
}
