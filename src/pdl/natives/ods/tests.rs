use super::*;
use crate::ir::Dialects;

const TOSA: &str = "mlir/Dialect/Tosa/IR/TosaOps.td";
const LLVM: &str = "mlir/Dialect/LLVMIR/LLVMOps.td";
const ARITH: &str = "mlir/Dialect/Arith/IR/ArithOps.td";

fn answer(constraints: &Constraints, name: &str, text: &str) -> Option<bool> {
    let cx = Context::new(Dialects::default());
    let (sort, predicate) = find(constraints, name).unwrap_or_else(|| panic!("no {name}"));
    let subject = match sort {
        Sort::Type => Object::Type(cx.parse_type(text).unwrap()),
        _ => Object::Attr(cx.parse_attr(text).unwrap()),
    };
    predicate.unwrap_or_else(|why| panic!("{name}: {why}")).expr.holds(&cx, &mut vec![subject])
}

/// `cases` has a line for each constraint: its name, what it takes and what it refuses.
fn check(constraints: &Constraints, cases: &str) {
    for line in cases.lines().map(str::trim) {
        let (name, rest) = line.split_once(' ').unwrap();
        let (taken, refused) = rest.split_once(" / ").unwrap();
        for (texts, expected) in [(taken, true), (refused, false)] {
            for text in texts.split("; ") {
                assert_eq!(answer(constraints, name, text), Some(expected), "{name} on {text}");
            }
        }
    }
}

#[test]
fn common_type_constraints_mean_their_predicates() {
    check(
        Constraints::COMMON,
        "SignlessIntegerLike i1; vector<2xi8>; tensor<*xi4> / index; si8; memref<2xi8>; !llvm.ptr
         AnyStaticShapeTensor tensor<f32>; tensor<0x2xi1> / tensor<?xf32>; tensor<*xf32>; vector<2xf32>
         F32Tensor tensor<*xf32>; tensor<2xf32> / tensor<2xf64>; f32; !my.t
         AnyVectorOfNonZeroRank vector<[2]xf32> / vector<f32>
         AnyFixedVectorOfAnyRank vector<f32> / vector<2x[2]xf32>
         AnyStridedMemRef memref<2xf32>; memref<2xf32, strided<[2]>> / memref<*xf32>
         AnyFloat tf32; f8E5M2; !llvm.ppc_fp128 / i32; !llvm.ptr
         F8E4M3FN f8E4M3FN / f8E4M3; f16
         AnyI8 i8; ui8 / i16
         AnyTuple tuple<> / none",
    );
}

#[test]
fn common_attribute_constraints_mean_their_predicates() {
    check(
        Constraints::COMMON,
        "I64ArrayAttr []; [1, 2] / [1 : i32]; [1.0]; array<i64: 1>
         I32Attr 1 : i32 / 1 : si32; dense<1> : tensor<i32>; \"1\" : i32
         BoolAttr true / 1 : i8
         F32Attr 1.0 : f32 / 1.0; 1 : i32
         DenseF32ArrayAttr array<f32: 1.0>; array<f32> / array<f64: 1.0>; array<i32: 1>
         DenseBoolArrayAttr array<i1: true> / array<i8: 1>
         I32ElementsAttr dense<[1, 2]> : tensor<2xi32> / dense<1> : tensor<2xi8>; 1 : i32
         FlatSymbolRefAttr @a / @a::@b
         TypeArrayAttr [i32] / [1]
         AffineMapArrayAttr [affine_map<(d0) -> (d0)>] / [unit]
         IntPositivePowerOf2 4 / 0; 6; -128 : i8
         ConstBoolAttrTrue true / false",
    );
}

#[test]
fn a_dialects_constraints_mean_their_predicates() {
    let of = |path: &'static str| Constraints::BuiltIn(path.into());
    check(
        &of(TOSA),
        "Tosa_Tensor tensor<*xf32>; tensor<?x!quant.uniform<i8:f32, 0.5>> / tensor<0xi32>; vector<4xi32>
         Tosa_Int32Tensor tensor<4xi32> / tensor<4xf32>
         Tosa_QuantizedInt !quant.uniform<u8<1:255>:f32, 0.5> / !quant.uniform<i7:f32, 0.5>; i8
         Rank2TosaShape !tosa.shape<2> / !tosa.shape<21>; i32
         Tosa_IntArrayAttr2 array<i64: 1, 2> / array<i64: 1>",
    );
    check(
        &of(LLVM),
        "LLVM_DefaultPointer !llvm.ptr; !llvm.ptr<0> / !llvm.ptr<1>; i64
         LLVM_AnyAggregate !llvm.struct<(i8)>; !llvm.array<2 x i8> / !llvm.ptr",
    );
    check(
        &of(ARITH),
        "Arith_FastMathAttr #arith.fastmath<fast> / #llvm.fastmath<fast>; unit
         Arith_CmpIPredicateAttr 0; 9 / 10; -1; 1 : i32
         FastMathFlags 127 : i32 / 128 : i32",
    );
    assert!(find(&of(ARITH), "Tosa_Tensor").is_none());
}

#[test]
fn the_interfaces_of_a_users_type_are_not_guessed() {
    assert_eq!(answer(Constraints::COMMON, "AnyShaped", "!my.t"), None);
    assert_eq!(answer(Constraints::COMMON, "AnyInteger", "!my.t"), Some(false));
}

#[test]
fn all_that_ods_itself_names_is_understood() {
    let table = include_str!("../../../ir/facts/constraints.txt").replace('\r', "");
    let common = table.split("\nfile ").filter(|text| text.starts_with("mlir/IR/Common"));
    let lines = common.flat_map(str::lines).filter(|line| !line.starts_with("include "));
    let names: Vec<_> = lines.filter_map(|line| line.split(' ').nth(1)).collect();
    let is_missing = |name: &&str| find(Constraints::COMMON, name).unwrap().1.is_err();
    assert!(names.len() > 150);
    // The reader has no such type.
    assert_eq!(Vec::from_iter(names.into_iter().filter(is_missing)), ["GraphType"]);
}

#[test]
fn what_is_not_understood_is_refused_whole() {
    let deep = format!("{}true{}", "(".repeat(5000), ")".repeat(5000));
    let long = format!("${}", ".getType()".repeat(5000));
    for code in [
        "true||isOdd($)",
        "isa<my::Type>($)",
        "cast<\"!my.t\">($).getRank()==1",
        "@Self($)",
        "$.isF32() junk",
        "((",
        "\"é",
        "?",
        &deep,
        &long,
    ] {
        let constraints = Constraints::Lines(format!("type Self {code}"));
        assert!(find(&constraints, "Self").unwrap().1.is_err(), "{code}");
    }
}
