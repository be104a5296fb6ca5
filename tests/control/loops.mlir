func.func private @use(i32)

// CHECK-LABEL: @hoisted
// CHECK: arith.muli %arg1, %arg2
// CHECK: scf.for
func.func @hoisted(%n: i32, %a: i32, %b: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 : i32 {
    %p = arith.muli %a, %b : i32
    func.call @use(%p) : (i32) -> ()
  }
  return
}

// The loop may not run, so its division stays in it.
// CHECK-LABEL: @not_hoisted
// CHECK: scf.for
// CHECK: arith.divsi
func.func @not_hoisted(%n: i32, %a: i32, %b: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 : i32 {
    %q = arith.divsi %a, %b : i32
    func.call @use(%q) : (i32) -> ()
  }
  return
}

// CHECK-LABEL: @twins
// CHECK-NEXT: [[Z:%.*]] = arith.constant 0
// CHECK-NEXT: return [[Z]]
func.func @twins(%n: i32, %a: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %x, %y = scf.for %i = %c0 to %n step %c1 iter_args(%p = %a, %q = %a) -> (i32, i32) : i32 {
    %p1 = arith.muli %p, %i : i32
    %q1 = arith.muli %i, %q : i32
    scf.yield %p1, %q1 : i32, i32
  }
  %d = arith.xori %x, %y : i32
  return %d : i32
}

// CHECK-LABEL: @one_trip
// CHECK-NOT: scf.for
// CHECK: call @use
func.func @one_trip() {
  %c3 = arith.constant 3 : i32
  %c5 = arith.constant 5 : i32
  scf.for %i = %c3 to %c5 step %c3 : i32 {
    func.call @use(%i) : (i32) -> ()
  }
  return
}

// CHECK-LABEL: @dead_cycle
// CHECK-NOT: arith.muli
// CHECK: scf.while
// CHECK-NOT: arith.muli
func.func @dead_cycle(%a: i32, %b: i32) {
  %r:2 = scf.while (%x = %a, %y = %b) : (i32, i32) -> (i32, i32) {
    %go = arith.cmpi ult, %x, %b : i32
    scf.condition(%go) %x, %y : i32, i32
  } do {
  ^body(%x: i32, %y: i32):
    %x1 = arith.addi %x, %a : i32
    %y1 = arith.muli %y, %x : i32
    scf.yield %x1, %y1 : i32, i32
  }
  return
}

// The counter starts at 0 and stops at 100, so it is never negative, and it is always even.
// CHECK-LABEL: @counter_range
// CHECK-NOT: arith.divsi
// CHECK-NOT: arith.andi
// CHECK: arith.shr
// CHECK-NOT: arith.andi
func.func @counter_range() {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c8 = arith.constant 8 : i32
  %c100 = arith.constant 100 : i32
  cf.br ^head(%c0 : i32)
^head(%i: i32):
  %q = arith.divsi %i, %c8 : i32
  %odd = arith.andi %i, %c1 : i32
  func.call @use(%q) : (i32) -> ()
  func.call @use(%odd) : (i32) -> ()
  %next = arith.addi %i, %c2 : i32
  %more = arith.cmpi slt, %next, %c100 : i32
  cf.cond_br %more, ^head(%next : i32), ^done
^done:
  return
}

// Nothing stops this counter from wrapping.
// CHECK-LABEL: @counter_wraps
// CHECK: arith.divsi
func.func @counter_wraps(%n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  cf.br ^head(%c0 : i32)
^head(%i: i32):
  %q = arith.divsi %i, %c8 : i32
  func.call @use(%q) : (i32) -> ()
  %next = arith.addi %i, %c1 : i32
  %more = arith.cmpi ne, %next, %n : i32
  cf.cond_br %more, ^head(%next : i32), ^done
^done:
  return
}

// The carried value starts at zero, and a trip that starts with zero ends with zero.
// CHECK-LABEL: @always_zero
// CHECK-NOT: scf.for
// CHECK: return %arg1
func.func @always_zero(%n: i64, %a: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%z = %c0) -> (i64) : i64 {
    %sum = arith.addi %z, %i : i64
    %scaled = arith.muli %a, %sum : i64
    %base = arith.muli %i, %a : i64
    %rest = arith.subi %scaled, %base : i64
    scf.yield %rest : i64
  }
  %out = arith.xori %a, %r : i64
  return %out : i64
}
