//! What a rule file gets from `.td` files, and what becomes of a pattern whose native is missing.

use satura::ir::{Context, Form, Source, Type};
use satura::pdl::RulesBuilder;
use satura::{Dialects, Module, Optimizer, Rules};

const MY_TD: &str = r#"
include "mlir/IR/OpBase.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
def My_Dialect : Dialect { let name = "my"; let cppNamespace = "::mlir::my"; }
def My_Poly : TypeDef<My_Dialect, "Poly"> { let mnemonic = "poly"; }
def My_Polys : TensorOf<[My_Poly, I8]>;
def My_Square : Type<And<[AnyStaticShapeTensor.predicate, HasAnyRankOfPred<[2]>, CPred<[{
  ::llvm::cast<::mlir::ShapedType>($_self).getDimSize(0) ==
    ::llvm::cast<::mlir::ShapedType>($_self).getShape()[1] }]>]>>;
def My_Small : TypeAlias<AnyTypeOf<[I<3>, VectorOfLengthAndType<[2, 4], [F16]>]>>;
def My_Odd : Type<Or<[I8.predicate, CPred<"::mlir::my::isOdd($_self)">]>>;
def My_Steps : ConfinedAttr<DenseI64ArrayAttr, [DenseArrayStrictlySorted<DenseI64ArrayAttr>]>;
def My_Digit : ConfinedAttr<I32Attr, [IntMinValue<0>, IntMaxValue<9>]>;
def My_Pair : ConfinedAttr<I64ArrayAttr, [ArrayCount<2>, IntArrayNthElemEq<0, 1>]>;
def My_Five : ConfinedAttr<I32Attr, [ConstantAttr<I32Attr, "5">]>;
def My_Row : RankedI32ElementsAttr<[2]>;
def My_Mode : I32EnumAttr<"Mode", "", [I32EnumAttrCase<"up", 1>, I32EnumAttrCase<"down", 3>]>;
def My_DivOp : Op<My_Dialect, "div", [Pure]> {
  let arguments = (ins I32:$a, I32:$b);
  let results = (outs I32:$quotient);
}
"#;

fn load(builder: RulesBuilder, text: &str, dialects: &mut Dialects) -> Rules {
    let rules = builder.source(Source::new("rules.pdll", text), dialects);
    rules.unwrap_or_else(|error| panic!("{error}")).build()
}

fn warnings(rules: &Rules) -> Vec<String> {
    rules.warnings().iter().map(ToString::to_string).collect()
}

/// Whether a rule with `condition` on the type `t` and the attribute `a` of an op removes it.
fn fires(builder: RulesBuilder, include: &str, condition: &str, ty: &str, attr: &str) -> bool {
    let text = format!(
        "#include \"{include}\"
         Pattern {{
           let root = op<t.copy>(x: Value<t: Type>) {{a = a: Attr}};
           {condition};
           replace root with x;
         }}"
    );
    let mut dialects = Dialects::default();
    dialects.add_pure("t.copy");
    let rules = load(builder, &text, &mut dialects);
    assert_eq!(warnings(&rules), [""; 0]);
    let function = format!(
        "func.func @f(%x: {ty}) -> {ty} {{
           %r = \"t.copy\"(%x) {{a = {attr}}} : ({ty}) -> {ty}
           return %r : {ty}
         }}"
    );
    let mut module = Module::read(Source::new("input", function), dialects).unwrap();
    Optimizer::with_rules(rules).optimize(&mut module).unwrap();
    !module.to_text(Form::Generic).contains("t.copy")
}

#[test]
fn an_upstream_file_brings_its_constraints() {
    for include in ["mlir/Dialect/Tosa/IR/TosaOps.td", "mlir/Dialect/Tosa/IR/TosaTypesBase.td"] {
        let fires = |condition, ty| fires(Rules::builder(), include, condition, ty, "[1]");
        assert!(fires("Tosa_Int32Tensor(t); I64ArrayAttr(a)", "tensor<4xi32>"));
        assert!(!fires("Tosa_Int32Tensor(t)", "tensor<4xf32>"));
        assert!(fires("not Tosa_Tensor(t)", "vector<4xi32>"));
        assert!(!fires("AnyShaped(t)", "!my.t") && !fires("not AnyShaped(t)", "!my.t"));
    }
    let elsewhere =
        "#include \"mlir/IR/OpBase.td\"\nPattern => erase op<t.f>(_: Value<_: Tosa_Tensor>);";
    assert!(Rules::parse(elsewhere).err().unwrap().to_string().contains("is not defined"));
}

#[test]
fn pdl_names_a_constraint_without_an_include() {
    let pdl = r#"pdl.pattern : benefit(0) {
      %t = pdl.type
      pdl.apply_native_constraint "NAME"(%t : !pdl.type)
      %x = pdl.operand : %t
      %root = pdl.operation "t.f"(%x : !pdl.value)
      pdl.rewrite %root { pdl.erase %root }
    }"#;
    for (name, skipped) in [("Tosa_Tensor", 0), ("EmitCType", 1), ("Nowhere", 1)] {
        let source = Source::new("rules.mlir", pdl.replace("NAME", name));
        let rules = Rules::builder().source(source, &mut Dialects::default()).unwrap().build();
        assert_eq!(rules.skipped(), skipped, "{name}");
    }
}

#[test]
fn a_registered_native_stands_for_a_constraint() {
    let builder = Rules::builder().native("EmitCType", |_: &Context, _: Type| true);
    assert!(fires(builder, "mlir/Dialect/EmitC/IR/EmitC.td", "EmitCType(t)", "i8", "1"));
}

#[test]
fn a_pattern_that_lacks_a_native_is_skipped() {
    for (native, header, pattern) in [
        ("Odd", "Constraint Odd(a: Attr);", "erase op<t.f> {a = _: Odd, b = _: Odd}"),
        ("IsZero", "Constraint IsZero(a: Attr) [{ return x; }];", "erase op<t.f> {a = _: IsZero}"),
        ("Make", "Rewrite Make(x: Value) -> Value;", "replace op<t.f>(x: Value) with Make(x)"),
        (
            "Odd",
            "#include \"scalar.pdll\" Constraint Odd(x: Value);",
            "replace Add(x: Odd, Zero()) with x",
        ),
        (
            "EmitCType",
            "#include \"mlir/Dialect/EmitC/IR/EmitC.td\"",
            "erase op<t.f>(_: Value<_: EmitCType>)",
        ),
        (
            "CallOpInterface",
            "#include \"mlir/Interfaces/CallInterfaces.td\"",
            "erase _: CallOpInterface",
        ),
    ] {
        for (rest, kept) in [("", &[][..]), ("Pattern => erase op<t.g>;", &["#2"])] {
            let rules =
                Rules::parse(&format!("{header}\nPattern Needy => {pattern};\n{rest}")).unwrap();
            let [warning] = &warnings(&rules)[..] else { panic!("{:?}", warnings(&rules)) };
            assert!(warning.starts_with("<rules>:2:1: warning: the pattern `Needy` is skipped"));
            assert!(warning.contains(&format!("native `{native}`")), "{warning}");
            assert_eq!(Vec::from_iter(rules.iter().map(|rule| rule.name())), kept);
            assert_eq!(rules.skipped(), 1);
        }
    }
}

#[test]
fn an_unused_native_gives_no_message() {
    let text = "Constraint A(a: Attr) [{ return x; }]; Rewrite B(); Pattern => erase op<t.g>;";
    assert_eq!(warnings(&Rules::parse(text).unwrap()), [""; 0]);
}

fn folder_with_td() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("My.td"), MY_TD).unwrap();
    folder
}

#[test]
#[ignore = "needs llvm-tblgen"]
fn a_users_file_brings_its_constraints() {
    let folder = folder_with_td();
    let builder = || Rules::builder().include_dirs(&[folder.path().into()]);
    for (name, taken, refused) in [
        ("My_Poly", "!my.poly<8>", "!my.polygon"),
        ("My_Polys", "tensor<2x!my.poly>", "tensor<2xi16>"),
        ("My_Square", "tensor<3x3xf32>", "tensor<3x4xf32>"),
        ("My_Small", "vector<4xf16>", "vector<3xf16>"),
    ] {
        let fires = |ty| fires(builder(), "My.td", &format!("{name}(t)"), ty, "1");
        assert!(fires(taken) && !fires(refused), "{name}");
    }
    for (name, taken, refused) in [
        ("My_Digit", "9 : i32", "10 : i32"),
        ("My_Five", "5 : i32", "6 : i32"),
        ("My_Mode", "3 : i32", "2 : i32"),
        ("My_Row", "dense<1> : tensor<2xi32>", "dense<1> : tensor<3xi32>"),
        ("My_Pair", "[1, 5]", "[5, 1]"),
        ("My_Steps", "array<i64: 1, 2>", "array<i64: 2, 2>"),
    ] {
        let fires = |attr| fires(builder(), "My.td", &format!("{name}(a)"), "i8", attr);
        assert!(fires(taken) && !fires(refused), "{name}");
    }
    let text = "#include \"My.td\"\nPattern => erase op<t.f>(_: Value<_: My_Odd>);";
    let rules = load(builder(), text, &mut Dialects::default());
    assert!(warnings(&rules)[0].contains("does not understand `my::isOdd`"));
}

#[test]
#[ignore = "needs llvm-tblgen"]
fn an_amend_outranks_an_included_file() {
    let (folder, mut dialects) = (folder_with_td(), Dialects::default());
    let facts = "satura-dialect 1\namend my.div\n  traits -speculatable";
    dialects.add(&Source::new("my.facts", facts)).unwrap();
    load(
        Rules::builder().include_dirs(&[folder.path().into()]),
        "#include \"My.td\"",
        &mut dialects,
    );
    let facts = dialects.facts("my.div");
    assert!(facts.effects.is_empty() && !facts.traits.contains(satura::ir::Traits::SPECULATABLE));
    assert!(Module::read(Source::default(), dialects).is_ok());
}
