// Both arms report a * b + a, though nothing but algebra shows it. Once they are one block, the
// check on their result is decided, and @complain is dead.
func.func private @report(i32)
func.func private @complain()

func.func @twins(%c: i1, %a: i32, %b: i32) -> i32 {
  %one = arith.constant 1 : i32
  cf.cond_br %c, ^left, ^right
^left:
  %product = arith.muli %a, %b : i32
  %x = arith.addi %product, %a : i32
  func.call @report(%x) : (i32) -> ()
  cf.br ^check(%x : i32)
^right:
  %next = arith.addi %b, %one : i32
  %y = arith.muli %next, %a : i32
  func.call @report(%y) : (i32) -> ()
  cf.br ^check(%y : i32)
^check(%z: i32):
  %less = arith.subi %z, %a : i32
  %again = arith.muli %b, %a : i32
  %differs = arith.cmpi ne, %less, %again : i32
  scf.if %differs {
    func.call @complain() : () -> ()
  }
  return %z : i32
}
