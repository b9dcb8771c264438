"builtin.module"() ({
  "func.func"() <{sym_name = "main", function_type = (tensor<3xf64>, tensor<3xf64>, tensor<3xcomplex<f32>>, tensor<3xf16>, tensor<3xi64>, tensor<3xui8>, tensor<3xi1>, f64) -> (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xi1>, tensor<3xi1>, tensor<3xi1>, tensor<3xi1>, tensor<3xi1>, tensor<3xi1>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xi1>, tensor<3xi1>, tensor<3xi1>, tensor<3xi1>, tensor<3xf64>, tensor<3xf32>, tensor<3xf32>, tensor<3xcomplex<f32>>, tensor<3xf32>, tensor<3xi1>, tensor<3xi1>, tensor<3xi1>, tensor<3xi64>, tensor<3xi64>, tensor<3xi64>, tensor<3xi64>, tensor<3xi64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xi1>, tensor<3xui8>, tensor<3xi32>, tensor<3xf16>, tensor<3xcomplex<f32>>, tensor<3xf64>, f64, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>)}> ({
  ^bb0(%0: tensor<3xf64>, %1: tensor<3xf64>, %2: tensor<3xcomplex<f32>>, %3: tensor<3xf16>, %4: tensor<3xi64>, %5: tensor<3xui8>, %6: tensor<3xi1>, %7: f64):
    %8 = "ops.negative"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %9 = "ops.positive"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %10 = "ops.square"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %11 = "ops.abs"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %12 = "ops.sign"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %13 = "ops.reciprocal"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %14 = "ops.sqrt"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %15 = "ops.exp"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %16 = "ops.expm1"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %17 = "ops.log"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %18 = "ops.log1p"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %19 = "ops.sin"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %20 = "ops.cos"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %21 = "ops.tanh"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %22 = "ops.asin"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %23 = "ops.asinh"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %24 = "ops.atan"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %25 = "ops.tan"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %26 = "ops.sinh"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %27 = "ops.cosh"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %28 = "ops.acos"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %29 = "ops.atanh"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %30 = "ops.exp2"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %31 = "ops.log2"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %32 = "ops.log10"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %33 = "ops.cbrt"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %34 = "ops.deg2rad"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %35 = "ops.rad2deg"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %36 = "ops.add"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %37 = "ops.subtract"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %38 = "ops.multiply"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %39 = "ops.divide"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %40 = "ops.floor_divide"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %41 = "ops.remainder"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %42 = "ops.fmod"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %43 = "ops.pow"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %44 = "ops.maximum"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %45 = "ops.minimum"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %46 = "ops.atan2"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %47 = "ops.hypot"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %48 = "ops.logaddexp"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %49 = "ops.copysign"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %50 = "ops.nextafter"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xf64>
    %51 = "ops.equal"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xi1>
    %52 = "ops.not_equal"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xi1>
    %53 = "ops.less"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xi1>
    %54 = "ops.less_equal"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xi1>
    %55 = "ops.greater"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xi1>
    %56 = "ops.greater_equal"(%0, %1) : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xi1>
    %57 = "ops.floor"(%1) : (tensor<3xf64>) -> tensor<3xf64>
    %58 = "ops.ceil"(%1) : (tensor<3xf64>) -> tensor<3xf64>
    %59 = "ops.trunc"(%1) : (tensor<3xf64>) -> tensor<3xf64>
    %60 = "ops.rint"(%1) : (tensor<3xf64>) -> tensor<3xf64>
    %61 = "ops.round"(%1) : (tensor<3xf64>) -> tensor<3xf64>
    %62 = "ops.signbit"(%1) : (tensor<3xf64>) -> tensor<3xi1>
    %63 = "ops.isnan"(%1) : (tensor<3xf64>) -> tensor<3xi1>
    %64 = "ops.isinf"(%1) : (tensor<3xf64>) -> tensor<3xi1>
    %65 = "ops.isfinite"(%1) : (tensor<3xf64>) -> tensor<3xi1>
    %66 = "ops.nan_to_num"(%1) : (tensor<3xf64>) -> tensor<3xf64>
    %67 = "ops.real"(%2) : (tensor<3xcomplex<f32>>) -> tensor<3xf32>
    %68 = "ops.imag"(%2) : (tensor<3xcomplex<f32>>) -> tensor<3xf32>
    %69 = "ops.conj"(%2) : (tensor<3xcomplex<f32>>) -> tensor<3xcomplex<f32>>
    %70 = "ops.angle"(%2) : (tensor<3xcomplex<f32>>) -> tensor<3xf32>
    %71 = "ops.constant"() {value = dense<0> : tensor<i64>} : () -> i64
    %72 = "ops.greater"(%1, %71) : (tensor<3xf64>, i64) -> tensor<3xi1>
    %73 = "ops.logical_and"(%6, %72) : (tensor<3xi1>, tensor<3xi1>) -> tensor<3xi1>
    %74 = "ops.constant"() {value = dense<0> : tensor<i64>} : () -> i64
    %75 = "ops.greater"(%1, %74) : (tensor<3xf64>, i64) -> tensor<3xi1>
    %76 = "ops.logical_or"(%6, %75) : (tensor<3xi1>, tensor<3xi1>) -> tensor<3xi1>
    %77 = "ops.constant"() {value = dense<0> : tensor<i64>} : () -> i64
    %78 = "ops.greater"(%1, %77) : (tensor<3xf64>, i64) -> tensor<3xi1>
    %79 = "ops.logical_xor"(%6, %78) : (tensor<3xi1>, tensor<3xi1>) -> tensor<3xi1>
    %80 = "ops.bitwise_and"(%5, %4) : (tensor<3xui8>, tensor<3xi64>) -> tensor<3xi64>
    %81 = "ops.bitwise_or"(%5, %4) : (tensor<3xui8>, tensor<3xi64>) -> tensor<3xi64>
    %82 = "ops.bitwise_xor"(%5, %4) : (tensor<3xui8>, tensor<3xi64>) -> tensor<3xi64>
    %83 = "ops.bitwise_left_shift"(%5, %4) : (tensor<3xui8>, tensor<3xi64>) -> tensor<3xi64>
    %84 = "ops.bitwise_right_shift"(%5, %4) : (tensor<3xui8>, tensor<3xi64>) -> tensor<3xi64>
    %85 = "ops.constant"() {value = dense<1> : tensor<i64>} : () -> i64
    %86 = "ops.add"(%0, %85) : (tensor<3xf64>, i64) -> tensor<3xf64>
    %87 = "ops.acosh"(%86) : (tensor<3xf64>) -> tensor<3xf64>
    %88, %89 = "ops.divmod"(%1, %0) : (tensor<3xf64>, tensor<3xf64>) -> (tensor<3xf64>, tensor<3xf64>)
    %90 = "ops.constant"() {value = dense<-1> : tensor<i64>} : () -> i64
    %91 = "ops.clip"(%1, %90, %7) : (tensor<3xf64>, i64, f64) -> tensor<3xf64>
    %92 = "ops.constant"() {value = dense<2> : tensor<i64>} : () -> i64
    %93 = "ops.where"(%6, %0, %92) : (tensor<3xi1>, tensor<3xf64>, i64) -> tensor<3xf64>
    %94 = "ops.round"(%0) {decimals = 1 : i64} : (tensor<3xf64>) -> tensor<3xf64>
    %95 = "ops.logical_not"(%6) : (tensor<3xi1>) -> tensor<3xi1>
    %96 = "ops.bitwise_invert"(%5) : (tensor<3xui8>) -> tensor<3xui8>
    %97 = "ops.astype"(%1) {dtype = i32} : (tensor<3xf64>) -> tensor<3xi32>
    %98 = "ops.constant"() {value = dense<2> : tensor<i64>} : () -> i64
    %99 = "ops.multiply"(%3, %98) : (tensor<3xf16>, i64) -> tensor<3xf16>
    %100 = "ops.constant"() {value = dense<(0.0, 1.0)> : tensor<complex<f64>>} : () -> complex<f64>
    %101 = "ops.multiply"(%2, %100) : (tensor<3xcomplex<f32>>, complex<f64>) -> tensor<3xcomplex<f32>>
    %102 = "ops.constant"() {value = dense<true> : tensor<i1>} : () -> i1
    %103 = "ops.add"(%0, %102) : (tensor<3xf64>, i1) -> tensor<3xf64>
    %104 = "ops.constant"() {value = dense<2> : tensor<i64>} : () -> i64
    %105 = "ops.multiply"(%7, %104) : (f64, i64) -> f64
    %106 = "ops.rsqrt"(%0) : (tensor<3xf64>) -> tensor<3xf64>
    %107 = "ops.erf"(%1) : (tensor<3xf64>) -> tensor<3xf64>
    %108 = "ops.erfc"(%1) : (tensor<3xf64>) -> tensor<3xf64>
    "func.return"(%8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66, %67, %68, %69, %70, %73, %76, %79, %80, %81, %82, %83, %84, %87, %89, %91, %93, %94, %95, %96, %97, %99, %101, %103, %105, %106, %107, %108) : (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xi1>, tensor<3xi1>, tensor<3xi1>, tensor<3xi1>, tensor<3xi1>, tensor<3xi1>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xi1>, tensor<3xi1>, tensor<3xi1>, tensor<3xi1>, tensor<3xf64>, tensor<3xf32>, tensor<3xf32>, tensor<3xcomplex<f32>>, tensor<3xf32>, tensor<3xi1>, tensor<3xi1>, tensor<3xi1>, tensor<3xi64>, tensor<3xi64>, tensor<3xi64>, tensor<3xi64>, tensor<3xi64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xi1>, tensor<3xui8>, tensor<3xi32>, tensor<3xf16>, tensor<3xcomplex<f32>>, tensor<3xf64>, f64, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>) -> ()
  }) : () -> ()
}) : () -> ()
