include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Poly_Dialect : Dialect { let name = "poly"; }

class Poly_Op<string name, list<Trait> traits = []>
    : Op<Poly_Dialect, name, !listconcat([Pure, SameOperandsAndResultType], traits)> {
  let results = (outs AnyType:$result);
}

def Poly_AddOp : Poly_Op<"add", [Commutative]> { let arguments = (ins AnyType:$lhs, AnyType:$rhs); }
def Poly_TransformOp : Poly_Op<"ntt"> { let arguments = (ins AnyType:$input); }
def Poly_InverseOp : Poly_Op<"intt"> { let arguments = (ins AnyType:$input); }
