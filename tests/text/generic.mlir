#file = #demo.file<"a.c">
"builtin.module"() ({
  "demo.numbers"() {a = -128 : i8, b = 255 : ui8, c = true, d = 18446744073709551616 : i70, e = -0.000000e+00 : f16, f = 0x7FC00001 : f32, g = [1, 2.500000e+00, 3 : i8], h = 0.5 : f8E5M2} : () -> ()
  "demo.texts"() {a = "tab\09 \22quote\22 \\ \C3\A9", b = @outer::@"in ner", "c d", e = #demo.scope<#file, {x = "}"}> : i32} : () -> ()
  "demo.elements"() {a = dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>, b = dense<"0x0100FFFF"> : tensor<2xi16>, c = dense<7> : vector<2x[4]xi4>, d = sparse<[[0]], [1.5]> : tensor<3xf16>, e = dense_resource<blob> : tensor<1xi32>, f = array<i1: true>, g = array<f64: 1.5>} : () -> ()
  "demo.layouts"() {a = affine_set<(d0)[s0] : (d0 - s0 >= 0)>, b = memref<?x4xf32, strided<[?, 1], offset: 2>, 3>, c = distinct[0]<unit>, d = tuple<none, complex<f64>, tensor<*xindex>>} : () -> ()
  %0:2 = "demo.graph"(%0#1) <[1, "not a dictionary"]> ({
  ^bb0(%arg0: i1 loc("flag")):
    "demo.jump"(%arg0)[^bb1, ^bb1] <{}> : (i1) -> ()
  ^bb1:
    "demo.end"() : () -> ()
  }, {
    "demo.use"(%1) : (!demo<"opaque">) -> () loc(fused<"why">["a", unknown])
    %1 = "demo.define"() : () -> !demo<"opaque">
  }, {
  }, {
  ^bb0:
  }) : (i8) -> (i1, i8)
}) : () -> ()

{-#
  dialect_resources: {
    builtin: {
      blob: "0x0400000001000000"
    }
  }
#-}
