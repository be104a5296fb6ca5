func.func private @use(i32)

// A branch that algebra decides takes its dead arm along.
// CHECK-LABEL: @decided
// CHECK-NEXT: return %arg0
func.func @decided(%a: i32, %b: i32) -> i32 {
  %sum = arith.addi %a, %b : i32
  %back = arith.subi %sum, %b : i32
  %same = arith.cmpi eq, %back, %a : i32
  cf.cond_br %same, ^exit(%a : i32), ^never
^never:
  func.call @use(%b) : (i32) -> ()
  cf.br ^exit(%b : i32)
^exit(%r: i32):
  return %r : i32
}

// CHECK-LABEL: @diamond
// CHECK-NEXT: [[X:%.*]] = arith.xori
// CHECK-NEXT: [[S:%.*]] = arith.select %arg0, [[X]], %arg2
// CHECK-NEXT: return [[S]]
func.func @diamond(%c: i1, %a: i32, %b: i32) -> i32 {
  cf.cond_br %c, ^arm, ^join(%b : i32)
^arm:
  %x = arith.xori %a, %b : i32
  cf.br ^join(%x : i32)
^join(%r: i32):
  return %r : i32
}

// A division stays behind its guard.
// CHECK-LABEL: @guarded
// CHECK: cf.cond_br
// CHECK: arith.divui
func.func @guarded(%a: i32, %b: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %ok = arith.cmpi ne, %b, %zero : i32
  cf.cond_br %ok, ^divide, ^join(%a : i32)
^divide:
  %q = arith.divui %a, %b : i32
  cf.br ^join(%q : i32)
^join(%r: i32):
  return %r : i32
}

// CHECK-LABEL: @implied
// CHECK: arith.cmpi
// CHECK-NOT: arith.cmpi
// CHECK: call @use(%arg0)
// CHECK-NOT: call @use
func.func @implied(%a: i32, %b: i32) {
  %less = arith.cmpi slt, %a, %b : i32
  scf.if %less {
    %equal = arith.cmpi eq, %b, %a : i32
    scf.if %equal {
      func.call @use(%b) : (i32) -> ()
    } else {
      func.call @use(%a) : (i32) -> ()
    }
  }
  return
}

// CHECK-LABEL: @switch
// CHECK-NEXT: call @use(%arg1)
// CHECK-NEXT: return
func.func @switch(%a: i32, %b: i32) {
  %one = arith.constant 1 : i32
  %odd = arith.ori %a, %one : i32
  cf.switch %odd : i32, [default: ^rest, 2: ^even, 4: ^even]
^even:
  func.call @use(%a) : (i32) -> ()
  return
^rest:
  func.call @use(%b) : (i32) -> ()
  return
}

// A loop that may not end is behaviour.
// CHECK-LABEL: @spin
// CHECK: cf.br
func.func @spin() {
  cf.br ^a
^a:
  cf.br ^b
^b:
  cf.br ^a
}
