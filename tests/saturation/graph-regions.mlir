// RUN: satura opt %s --rules %S/rules.pdll --dialect %S/ops.facts --cost my.gather=50 --cost my.search=50
// In a graph region, rules, sharing and dead code work around uses before definitions and on cycles.

// CHECK-LABEL: sym_name = "counter"
// CHECK: [[NEXT:%.]] = "my.mul"([[STATE:%.]], %arg0)
// CHECK-NEXT: [[STATE]] = "my.register"([[NEXT]])
// CHECK-NEXT: "my.output"([[NEXT]])
"my.circuit"() <{sym_name = "counter"}> ({
^entry(%x: i8):
  %state = "my.register"(%2) : (i8) -> i8
  %2 = "my.flip"(%1) : (i8) -> i8
  %1 = "my.flip"(%0) : (i8) -> i8
  %0 = "my.mul"(%state, %x) : (i8, i8) -> i8
  %twin = "my.mul"(%state, %x) : (i8, i8) -> i8
  "my.output"(%twin) : (i8) -> ()
}) : () -> ()

// The cycle is cut at the op that no rule names, and the second one is dead.
// CHECK-LABEL: sym_name = "pure"
// CHECK: "my.delay"
// CHECK-NOT: "my.delay"
// CHECK-NOT: "my.flip"
"my.circuit"() <{sym_name = "pure"}> ({
^entry(%x: i8):
  %1 = "my.flip"(%0) : (i8) -> i8
  %2 = "my.delay"(%1) : (i8) -> i8
  %3 = "my.mul"(%2, %x) : (i8, i8) -> i8
  %0 = "my.flip"(%3) : (i8) -> i8
  %dead = "my.delay"(%dead) : (i8) -> i8
  "my.output"(%3) : (i8) -> ()
}) : () -> ()

// No op can say that a value is itself.
// CHECK-LABEL: sym_name = "undriven"
// CHECK-COUNT-2: "my.flip"
"my.circuit"() <{sym_name = "undriven"}> ({
  %0 = "my.flip"(%1) : (i8) -> i8
  %1 = "my.flip"(%0) : (i8) -> i8
  "my.output"(%1) : (i8) -> ()
}) : () -> ()
