// Fortran reports the exception flags at STOP and may trap on them, so no op comes to raise one.

func.func private @_FortranAStopStatement(i32, i1, i1)

// CHECK-LABEL: @guarded
// CHECK: scf.if
// CHECK-NEXT: arith.divf
func.func @guarded(%a: f32, %b: f32, %n: index, %out: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  scf.for %i = %c0 to %n step %c1 {
    %is_safe = arith.cmpf une, %b, %zero : f32
    scf.if %is_safe {
      %x = arith.divf %a, %b : f32
      memref.store %x, %out[%i] : memref<?xf32>
    }
  }
  return
}

// CHECK-LABEL: @raises
// CHECK: arith.divf
func.func @raises() -> f32 {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %x = arith.divf %one, %zero : f32
  return %x : f32
}

// CHECK-LABEL: @exact
// CHECK-NEXT: arith.constant 5.000000e-01
func.func @exact() -> f32 {
  %one = arith.constant 1.0 : f32
  %two = arith.constant 2.0 : f32
  %x = arith.divf %one, %two : f32
  return %x : f32
}
