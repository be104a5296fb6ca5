//! Whole modules through the public API: symbols, linkage, globals, merging and inlining.

use std::fmt::Write;
use std::process::Command;

use satura::ir::verify::verify;
use satura::ir::{Form, Source};
use satura::{Dialects, Module, Optimizer};

/// The optimized module, which must verify.
fn run(optimizer: &Optimizer, text: &str) -> String {
    let mut module = Module::parse(text).unwrap();
    optimizer.optimize(&mut module).unwrap();
    let output = module.to_text(Form::Generic);
    verify(&Module::parse(&output).unwrap()).unwrap_or_else(|error| panic!("{error}\n{output}"));
    output
}

fn optimized(text: &str) -> String {
    run(&Optimizer::new(), text)
}

fn without_inlining(text: &str) -> String {
    run(&Optimizer::new().inline(false), text)
}

/// The names of the symbols, in order.
fn symbols(output: &str) -> Vec<&str> {
    output.split("sym_name = \"").skip(1).filter_map(|rest| rest.split('"').next()).collect()
}

#[track_caller]
fn assert_count(output: &str, op: &str, expected: usize) {
    assert_eq!(output.matches(&format!("\"{op}\"")).count(), expected, "{op} in\n{output}");
}

/// A function from `i32` to `i32` whose `body` defines `%r`.
fn function(header: &str, body: &str) -> String {
    format!("func.func {header}(%a: i32) -> i32 {{\n{body}\nreturn %r : i32\n}}\n")
}

fn call(result: &str, callee: &str, argument: &str) -> String {
    format!("{result} = func.call {callee}({argument}) : (i32) -> i32\n")
}

const EXTERNAL: &str = "func.func private @external(i32) -> i32\n";

fn llvm_module(has_triple: bool, body: &str) -> String {
    let triple = if has_triple { "{llvm.target_triple = \"x86_64\"}" } else { "" };
    format!("\"builtin.module\"() ({{\n{body}}}) {triple} : () -> ()")
}

/// An `llvm.func` that returns an `i32`, whose `body` defines `%r`.
fn llvm_function(name: &str, linkage: &str, more: &str, body: &str) -> String {
    format!(
        "\"llvm.func\"() <{{sym_name = \"{name}\", function_type = !llvm.func<i32 ()>, \
         linkage = #llvm.linkage<{linkage}> {more}}}> ({{\n{body}\n\
         \"llvm.return\"(%r) : (i32) -> ()\n}}) : () -> ()\n"
    )
}

const LLVM_SEVEN: &str = r#"%r = "llvm.mlir.constant"() <{value = 7 : i32}> : () -> i32"#;
const LLVM_CALL: &str =
    r#"%r = "llvm.call"() <{callee = @f, operandSegmentSizes = array<i32: 0, 0>}> : () -> i32"#;

#[test]
fn dead_cycles_go_and_what_an_unknown_op_may_name_stays() {
    let text = function("private @ping", &call("%r", "@pong", "%a"))
        + &function("private @pong", &call("%r", "@ping", "%a"))
        + "func.func private @by_type()\nfunc.func private @by_string()\n\
           %x = \"my.use\"() {of = \"by_string\"} : () -> !my.handle<@by_type>";
    assert_eq!(symbols(&optimized(&text)), ["by_type", "by_string"]);
}

#[test]
fn a_file_that_is_one_private_module_stays() {
    let text =
        "module @all attributes {sym_visibility = \"private\"} { func.func @f() { return } }";
    assert_count(&optimized(text), "func.func", 1);
}

#[test]
fn linkage_decides_what_goes_and_what_callers_assume() {
    for (linkage, has_triple, is_erased, is_folded) in [
        ("internal", true, true, true),
        ("internal", false, false, true),
        ("external", true, false, true),
        ("linkonce_odr", true, true, false),
        ("weak", true, false, false),
    ] {
        let f = llvm_function("f", linkage, "", LLVM_SEVEN);
        let alone = optimized(&llvm_module(has_triple, &f));
        assert_eq!(symbols(&alone).is_empty(), is_erased, "{linkage}");
        let called = f + &llvm_function("main", "external", "", LLVM_CALL);
        assert_count(
            &optimized(&llvm_module(has_triple, &called)),
            "llvm.call",
            usize::from(!is_folded),
        );
    }
}

#[test]
fn a_comdat_lives_as_a_whole() {
    let member = |name, group| {
        llvm_function(name, "linkonce_odr", &format!(", comdat = @all::@{group}"), LLVM_SEVEN)
    };
    let main = llvm_function("main", "external", "", LLVM_CALL);
    let text = [member("f", "a"), member("g", "a"), member("h", "b"), main].concat();
    assert_eq!(symbols(&optimized(&llvm_module(true, &text))), ["f", "g", "main"]);
}

#[test]
fn a_global_is_constant_only_if_nothing_can_write_it() {
    let address = "%p = memref.get_global @g : memref<2xi32>\n%i = arith.constant 1 : index\n";
    let reader = function("@read", &format!("{address}%r = memref.load %p[%i] : memref<2xi32>"));
    let module = |visibility: &str, other: &str| {
        format!(
            "memref.global \"{visibility}\" @g : memref<2xi32> = dense<[5, 42]>\n{reader}\
             func.func @other(%a: i32) {{\n{address}{other}\nreturn\n}}"
        )
    };
    let store = "memref.store %a, %p[%i] : memref<2xi32>";
    let never = format!("%c = arith.cmpi ne, %a, %a : i32\nscf.if %c {{\n{store}\n}}");
    for other in ["", &never] {
        let output = optimized(&module("private", other));
        assert!(output.contains("42 : i32") && !output.contains("memref."), "{output}");
    }
    let escape = "%q = memref.cast %p : memref<2xi32> to memref<?xi32>\n\
                  \"my.use\"(%q) : (memref<?xi32>) -> ()";
    for (visibility, other) in [("private", store), ("private", escape), ("public", "")] {
        assert_count(&optimized(&module(visibility, other)), "memref.load", 1);
    }
}

#[test]
fn a_field_of_an_llvm_constant_is_read_at_its_offset() {
    let ty = "!llvm.struct<packed (i8, i32)>";
    let global = |linkage: &str| {
        format!(
            r#""llvm.mlir.global"() <{{sym_name = "g", global_type = {ty}, constant, linkage = #llvm.linkage<{linkage}>}}> ({{
            %z = "llvm.mlir.zero"() : () -> {ty}
            %c = "llvm.mlir.constant"() <{{value = 42 : i32}}> : () -> i32
            %v = "llvm.insertvalue"(%z, %c) <{{position = array<i64: 1>}}> : ({ty}, i32) -> {ty}
            "llvm.return"(%v) : ({ty}) -> ()
            }}) : () -> ()
            "#
        )
    };
    let load = |offset: u32| {
        format!(
            r#"%p = "llvm.mlir.addressof"() <{{global_name = @g}}> : () -> !llvm.ptr
            %q = "llvm.getelementptr"(%p) <{{elem_type = i8, rawConstantIndices = array<i32: {offset}>}}> : (!llvm.ptr) -> !llvm.ptr
            %r = "llvm.load"(%q) : (!llvm.ptr) -> i32"#
        )
    };
    for (linkage, offset, loads) in [("internal", 1, 0), ("internal", 0, 1), ("weak", 1, 1)] {
        let body = global(linkage) + &llvm_function("main", "external", "", &load(offset));
        let text = format!(
            "\"builtin.module\"() ({{\n{body}}}) \
             {{dlti.dl_spec = #dlti.dl_spec<i32 = dense<32> : vector<2xi64>>}} : () -> ()"
        );
        let output = optimized(&text);
        assert_count(&output, "llvm.load", loads);
        assert_eq!(output.matches("42 : i32").count(), 2 - loads, "{output}");
    }
}

#[test]
fn a_recursive_function_keeps_its_call_but_gives_its_constant() {
    let countdown = |otherwise: &str| {
        let body = format!(
            "%seven = arith.constant 7 : i32\n%c = arith.cmpi eq, %a, %seven : i32\n\
             %r = scf.if %c -> i32 {{ scf.yield %seven : i32 }} else {{\n\
             %b = arith.addi %a, %seven : i32\n{}%y = {otherwise} : i32\nscf.yield %y : i32 }}",
            call("%x", "@f", "%b")
        );
        let main = call("%x", "@f", "%a") + "%r = arith.muli %x, %x : i32";
        optimized(&(function("private @f", &body) + &function("@main", &main)))
    };
    let constant = countdown("arith.andi %x, %seven");
    assert!(constant.contains("49 : i32"), "{constant}");
    assert_count(&constant, "func.call", 2);
    assert_count(&countdown("arith.subi %x, %b"), "arith.muli", 1);
}

#[test]
fn equal_functions_merge_unless_their_address_is_taken() {
    let twin = |name: &str, sum: &str| {
        let body = call("%x", "@external", "%a") + &format!("%r = arith.addi {sum} : i32");
        function(&format!("private {name}"), &body)
    };
    let main = call("%x", "@f", "%a") + &call("%y", "@g", "%x") + &call("%r", "@h", "%y");
    let twins = [twin("@f", "%a, %x"), twin("@g", "%x, %a"), twin("@h", "%x, %x")].concat();
    let text = format!("{EXTERNAL}{twins}{}", function("@main", &main));
    assert_eq!(symbols(&without_inlining(&text)), ["external", "f", "h", "main"]);
    let text = text + "\"my.table\"() {entry = @g} : () -> ()";
    assert_eq!(symbols(&without_inlining(&text)), ["external", "f", "g", "h", "main"]);
}

#[test]
fn equal_recursive_functions_merge() {
    let spin = |name: &str| {
        let body = call("%x", "@external", "%a") + &call("%r", name, "%x");
        function(&format!("private {name}"), &body)
    };
    let main = function("@main", &(call("%x", "@f", "%a") + &call("%r", "@g", "%x")));
    let text = format!("{EXTERNAL}{}{}{main}", spin("@f"), spin("@g"));
    assert_eq!(symbols(&optimized(&text)), ["external", "f", "main"]);
}

/// A private `@f` with several blocks and two returns.
const BRANCHY: &str = "func.func private @f(%a: i32) -> i32 {
  %c = arith.trunci %a : i32 to i1
  cf.cond_br %c, ^one, ^two
^one:
  %x = func.call @external(%a) : (i32) -> i32
  return %x : i32
^two:
  return %a : i32
}\n";

fn in_loop(body: &str) -> String {
    format!(
        "%one = arith.constant 1 : i32\n\
         %r = scf.for %i = %one to %a step %one iter_args(%s = %a) -> i32 : i32 {{\n\
         {body}scf.yield %t : i32\n}}"
    )
}

#[test]
fn several_blocks_are_inlined_only_where_blocks_may_be() {
    let outermost = call("%x", "@f", "%a") + &call("%r", "@external", "%x");
    let module = |main: &str| format!("{EXTERNAL}{BRANCHY}{}", function("@main", main));
    assert_eq!(symbols(&optimized(&module(&outermost))), ["external", "main"]);
    let nested = optimized(&module(&in_loop(&call("%t", "@f", "%s"))));
    assert_eq!(symbols(&nested), ["external", "f", "main"]);
}

#[test]
fn an_inlined_stack_slot_moves_out_of_the_loop() {
    let module = |size: &str, operand: &str| {
        let body = format!(
            "%n = arith.index_cast %a : i32 to index\n\
             %p = memref.alloca({operand}) : memref<{size}xi32>\n\
             %r = func.call @fill(%p) : (memref<{size}xi32>) -> i32"
        );
        let main = function("@main", &in_loop(&call("%t", "@f", "%s")));
        let fill = format!("func.func private @fill(memref<{size}xi32>) -> i32\n");
        optimized(&(fill + &function("private @f", &body) + &main))
    };
    let fixed = module("4", "");
    assert_eq!(symbols(&fixed), ["fill", "main"]);
    assert!(fixed.find("memref.alloca").unwrap() < fixed.find("scf.for").unwrap(), "{fixed}");
    assert_eq!(symbols(&module("?", "%n")), ["fill", "f", "main"]);
    assert_eq!(symbols(&module("1000000", "")), ["fill", "f", "main"]);
}

#[test]
fn inlining_is_priced_and_can_be_refused() {
    let twice = function("@main", &(call("%x", "@f", "%a") + &call("%r", "@f", "%x")));
    let cheap = function("private @f", "%r = arith.muli %a, %a : i32");
    assert_eq!(symbols(&optimized(&(cheap.clone() + &twice))), ["main"]);
    let refusing = cheap.replace("-> i32 {", "-> i32 attributes {no_inline} {");
    assert_eq!(symbols(&optimized(&(refusing + &twice))), ["f", "main"]);
    let dear = call("%x", "@external", "%a") + &call("%r", "@external", "%x");
    let text = format!("{EXTERNAL}{}{twice}", function("private @f", &dear));
    assert_eq!(symbols(&optimized(&text)), ["external", "f", "main"]);
}

#[test]
fn a_trace_tells_what_became_of_each_symbol() {
    let square = |name| function(name, "%r = arith.muli %a, %a : i32");
    let main = function("@main", &(call("%x", "@f", "%a") + &call("%r", "@g", "%x")));
    let mut module =
        Module::parse(&(square("private @f") + &square("private @g") + &main)).unwrap();
    let report = Optimizer::new().trace(true).optimize(&mut module).unwrap();
    let changes = report.symbols.iter().map(|change| format!("{} {}", change.rule, change.name));
    let expected = "merge-equal-functions g, dead-symbol g, inline f, inline f, dead-symbol f";
    assert_eq!(changes.collect::<Vec<_>>().join(", "), expected);
}

#[test]
fn a_function_is_copied_to_each_call_if_that_frees_stack_slots() {
    let module = |argument: &str| {
        let text = format!(
            "func.func private @step(%p: memref<i32>) {{
               %x = memref.load %p[] : memref<i32>
               %y = arith.muli %x, %x : i32
               %z = arith.xori %x, %y : i32
               %w = arith.muli %z, %y : i32
               memref.store %w, %p[] : memref<i32>
               return
             }}
             func.func @main(%a: i32, %outside: memref<i32>) -> i32 {{
               %slot = memref.alloca() : memref<i32>
               memref.store %a, {argument}[] : memref<i32>
               call @step({argument}) : (memref<i32>) -> ()
               call @step({argument}) : (memref<i32>) -> ()
               %r = memref.load {argument}[] : memref<i32>
               return %r : i32
             }}"
        );
        optimized(&text)
    };
    assert!(!module("%slot").contains("\"memref."));
    assert_eq!(symbols(&module("%outside")), ["step", "main"]);
}

#[test]
fn llvm_code_that_is_tied_to_its_function_is_not_inlined() {
    let module = |branch: &str, call: &str| {
        let body = format!(
            "\"llvm.br\"()[^loop] : () -> ()\n^loop:\n\
             %r = \"llvm.call\"() <{{callee = @g, operandSegmentSizes = array<i32: 0, 0> {call}}}> : () -> i32\n\
             %c = \"llvm.trunc\"(%r) : (i32) -> i1\n\
             \"llvm.cond_br\"(%c)[^loop, ^done] <{{operandSegmentSizes = array<i32: 1, 0, 0> {branch}}}> : (i1) -> ()\n\
             ^done:"
        );
        let functions = [
            llvm_function("g", "weak", "", LLVM_SEVEN),
            llvm_function("f", "internal", "", &body),
            llvm_function("main", "external", "", LLVM_CALL),
        ];
        optimized(&llvm_module(true, &functions.concat()))
    };
    assert_eq!(symbols(&module("", "")), ["g", "main"]);
    let located =
        ", loop_annotation = #llvm.loop_annotation<startLoc = loc(fused<\"f\">[unknown])>";
    assert_eq!(symbols(&module(located, "")), ["g", "f", "main"]);
    assert_eq!(
        symbols(&module("", ", TailCallKind = #llvm.tailcallkind<tail>")),
        ["g", "f", "main"]
    );
}

#[test]
fn an_inlined_op_tells_where_it_was_called_from() {
    let f = function("private @f", "%r = arith.muli %a, %a : i32 loc(\"in.c\":2:3)");
    let main = function("@main", "%r = func.call @f(%a) : (i32) -> i32 loc(\"in.c\":9:1)");
    let output = optimized(&(f + &main));
    assert!(output.contains(r#"callsite("in.c":2:3 at "in.c":9:1)"#), "{output}");
}

#[test]
fn a_deep_call_graph_gives_the_same_bytes_on_any_number_of_threads() {
    let mut text =
        String::from(EXTERNAL) + &function("private @f0", &call("%r", "@external", "%a"));
    for at in 1..800usize {
        let header = format!("{} @f{at}", if at % 7 == 0 { "" } else { "private" });
        let callee = format!("@f{}", at - 1 - at * at % at.min(5));
        let mut body = call("%x", &callee, "%a");
        writeln!(body, "%c = arith.constant {} : i32\n%y = arith.muli %x, %c : i32", at % 3)
            .unwrap();
        text += &function(&header, &(body + "%r = arith.xori %y, %a : i32"));
    }
    let optimizer = Optimizer::new();
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| run(&optimizer, &text))
    };
    let alone = on(1);
    assert!(symbols(&alone).len() < 400);
    assert!(alone == on(2) && alone == on(7));
}

#[test]
fn the_deepest_nesting_needs_no_large_stack() {
    let text = "\"my.op\"() ({\n".repeat(1500)
        + "%c = arith.constant 1 : i32\n\"my.end\"() : () -> ()\n"
        + &"}) : () -> ()\n".repeat(1500);
    assert_count(&optimized(&text), "my.op", 1500);
}

#[test]
fn a_users_dialect_is_optimized_by_its_facts() {
    let facts = "satura-dialect 1\nop my.fn\n traits function symbol isolated\nop my.ret\n role return\n\
                 op my.call\n role call to\nop my.hash\n effects none";
    let mut dialects = Dialects::default();
    dialects.add(&Source::new("my.facts", facts)).unwrap();
    let text = r#"
        "my.fn"() ({ ^entry(%a: i32):
          %h = "my.hash"(%a) : (i32) -> i32
          "my.ret"(%h) : (i32) -> ()
        }) {sym_name = "f", sym_visibility = "private"} : () -> ()
        "my.fn"() ({ ^entry(%a: i32):
          %unused = "my.call"(%a) {to = @f} : (i32) -> i32
          "my.ret"(%a) : (i32) -> ()
        }) {sym_name = "main"} : () -> ()"#;
    let mut module = Module::read(Source::new("in.mlir", text), dialects).unwrap();
    Optimizer::new().optimize(&mut module).unwrap();
    assert_eq!(symbols(&module.to_string()), ["main"]);
}

#[test]
#[ignore = "needs llvm-tblgen and MLIR's .td files"]
fn facts_come_from_a_td_file() {
    let folder = tempfile::tempdir().unwrap();
    let td = folder.path().join("My.td");
    let definitions = r#"
        include "mlir/IR/OpBase.td"
        include "mlir/Interfaces/SideEffectInterfaces.td"
        def My : Dialect { let name = "my"; }
        def My_GetOp : Op<My, "get"> {
          let arguments = (ins Arg<AnyMemRef, "", [MemRead]>:$from, Variadic<Index>:$at);
          let results = (outs I32:$value);
        }"#;
    std::fs::write(&td, definitions).unwrap();
    let output =
        Command::new(env!("CARGO_BIN_EXE_satura")).arg("dialect").arg(td).output().unwrap();
    let facts = String::from_utf8(output.stdout).unwrap();
    for line in ["op my.get", "effects none", "effects=read", "at variadic type=index", "type=i32"]
    {
        assert!(facts.contains(line), "{line} in {facts}");
    }
}
