"builtin.module"() ({
  "func.func"() <{sym_name = "main", function_type = (tensor<3xf64>, tensor<3xf64>, tensor<3xi64>, tensor<3x3xf64>, i64) -> (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>, tensor<f64>, tensor<f64>, tensor<f64>, tensor<f64>, tensor<f64>)}> ({
  ^bb0(%0: tensor<3xf64>, %1: tensor<3xf64>, %2: tensor<3xi64>, %3: tensor<3x3xf64>, %4: i64):
    %5 = "ops.sigmoid"(%1) : (tensor<3xf64>) -> tensor<3xf64>
    %6 = "ops.softplus"(%1) : (tensor<3xf64>) -> tensor<3xf64>
    %7 = "ops.silu"(%1) : (tensor<3xf64>) -> tensor<3xf64>
    %8 = "ops.gelu"(%1) : (tensor<3xf64>) -> tensor<3xf64>
    %9 = "ops.constant"() {value = dense<1.0> : tensor<f64>} : () -> f64
    %10 = "ops.elu"(%1, %9) : (tensor<3xf64>, f64) -> tensor<3xf64>
    %11 = "ops.relu"(%1) : (tensor<3xf64>) -> tensor<3xf64>
    %12 = "ops.constant"() {value = dense<3> : tensor<i64>} : () -> i64
    %13 = "ops.multiply"(%12, %1) : (i64, tensor<3xf64>) -> tensor<3xf64>
    %14 = "ops.relu6"(%13) : (tensor<3xf64>) -> tensor<3xf64>
    %15 = "ops.constant"() {value = dense<0.01> : tensor<f64>} : () -> f64
    %16 = "ops.leaky_relu"(%1, %15) : (tensor<3xf64>, f64) -> tensor<3xf64>
    %17 = "ops.softmax"(%3) {axis = -1 : i64} : (tensor<3x3xf64>) -> tensor<3x3xf64>
    %18 = "ops.log_softmax"(%3) {axis = 0 : i64} : (tensor<3x3xf64>) -> tensor<3x3xf64>
    %19 = "ops.constant"() {value = dense<1.0e-05> : tensor<f64>} : () -> f64
    %20 = "ops.layer_norm"(%1, %0, %0, %19) : (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, f64) -> tensor<3xf64>
    %21 = "ops.constant"() {value = dense<1.0e-06> : tensor<f64>} : () -> f64
    %22 = "ops.rms_norm"(%1, %0, %21) : (tensor<3xf64>, tensor<3xf64>, f64) -> tensor<3xf64>
    %23 = "ops.one_hot"(%2) {num_classes = 3 : i64} : (tensor<3xi64>) -> tensor<3x3xf64>
    %24 = "ops.multiply"(%23, %0) : (tensor<3x3xf64>, tensor<3xf64>) -> tensor<3x3xf64>
    %25 = "ops.cross_entropy"(%3, %2) : (tensor<3x3xf64>, tensor<3xi64>) -> tensor<f64>
    %26 = "ops.mean"(%25) : (tensor<f64>) -> tensor<f64>
    %27 = "ops.constant"() {value = dense<1> : tensor<i64>} : () -> i64
    %28 = "ops.constant"() {value = dense<4> : tensor<i64>} : () -> i64
    %29 = "ops.uniform"(%4, %27, %28) {shape = [50000 : i64], dtype = f64} : (i64, i64, i64) -> tensor<50000xf64>
    %30 = "ops.mean"(%29) : (tensor<50000xf64>) -> tensor<f64>
    %31 = "ops.round"(%30) {decimals = 1 : i64} : (tensor<f64>) -> tensor<f64>
    %32 = "ops.split_key"(%4) : (i64) -> tensor<2xui64>
    %33 = "ops.getitem"(%32) {key = "1"} : (tensor<2xui64>) -> tensor<ui64>
    %34 = "ops.normal"(%33) {shape = [50000 : i64], dtype = f64} : (tensor<ui64>) -> tensor<50000xf64>
    %35 = "ops.var"(%34) : (tensor<50000xf64>) -> tensor<f64>
    %36 = "ops.round"(%35) {decimals = 1 : i64} : (tensor<f64>) -> tensor<f64>
    %37 = "ops.constant"() {value = dense<0.3> : tensor<f64>} : () -> f64
    %38 = "ops.bernoulli"(%4, %37) {shape = [50000 : i64]} : (i64, f64) -> tensor<50000xi1>
    %39 = "ops.mean"(%38) : (tensor<50000xi1>) -> tensor<f64>
    %40 = "ops.round"(%39) {decimals = 1 : i64} : (tensor<f64>) -> tensor<f64>
    %41 = "ops.ones"() {shape = 50000 : i64} : () -> tensor<50000xf64>
    %42 = "ops.constant"() {value = dense<0.5> : tensor<f64>} : () -> f64
    %43 = "ops.dropout"(%41, %42, %4) : (tensor<50000xf64>, f64, i64) -> tensor<50000xf64>
    %44 = "ops.var"(%43) : (tensor<50000xf64>) -> tensor<f64>
    %45 = "ops.round"(%44) {decimals = 1 : i64} : (tensor<f64>) -> tensor<f64>
    "func.return"(%5, %6, %7, %8, %10, %11, %14, %16, %17, %18, %20, %22, %24, %26, %31, %36, %40, %45) : (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>, tensor<f64>, tensor<f64>, tensor<f64>, tensor<f64>, tensor<f64>) -> ()
  }) : () -> ()
}) : () -> ()
