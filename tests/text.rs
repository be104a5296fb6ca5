//! Reading and printing MLIR, through the library and through `satura print`.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use satura::ir::limits::{MAX_LITERAL_DIGITS, MAX_REGION_DEPTH, MAX_TERM_DEPTH};
use satura::ir::{Attr, Context, Dialects, Entity, Form, Module, NATIVE_DIALECTS, OpId, Value};
use satura::pipeline::host::{Document, HostTool, ReadOptions};

const CUSTOM: &str = include_str!("text/custom.mlir");
const GENERIC: &str = include_str!("text/generic.mlir");

fn reprinted(text: &str) -> String {
    Module::parse(text).unwrap().to_string()
}

/// The first line of each diagnostic, without the file's name.
fn errors(text: &str) -> Vec<String> {
    let error = Module::parse(text).err().expect("the text is broken");
    let first_line = |text: String| text.lines().next().unwrap().replace("<input>:", "");
    error.diagnostics().iter().map(|diagnostic| first_line(diagnostic.to_string())).collect()
}

fn read(text: &str, options: &ReadOptions) -> Result<Document, satura::ir::Error> {
    Document::read("in.mlir", text.into(), options)
}

fn written(document: &Document, generic: bool) -> String {
    String::from_utf8(document.write(generic).unwrap().into_bytes()).unwrap()
}

fn context() -> Context {
    Context::new(Dialects::default())
}

/// The attribute `v` of the file's last op.
fn attribute_v(module: &Module) -> Attr {
    let top = &module.bodies[Module::TOP];
    top[OpId::new(top.op_count() - 1)].attr(&module.context, "v").unwrap()
}

#[test]
fn printed_files_come_back_byte_for_byte() {
    for text in [CUSTOM, GENERIC] {
        assert_eq!(written(&read(text, &ReadOptions::default()).unwrap(), false), text);
    }
}

#[test]
fn custom_syntax_survives_the_generic_form() {
    let generic = Module::parse(CUSTOM).unwrap().to_text(Form::Generic);
    assert!(generic.contains(r#""arith.cmpi"(%arg2, %1) <{predicate = 2 : i64}>"#));
    assert!(generic.contains("operandSegmentSizes = array<i32: 1, 1, 0>"));
    assert_eq!(Module::parse(&generic).unwrap().to_text(Form::Custom), CUSTOM);
}

#[test]
fn every_op_of_the_native_dialects_has_custom_syntax() {
    for name in NATIVE_DIALECTS.into_iter().flat_map(Dialects::builtin_ops) {
        let error = Module::parse(&format!("{name} ?")).err().unwrap();
        assert_eq!(error.foreign_op(), None);
    }
}

#[test]
fn files_as_people_save_them_read_the_same() {
    for text in [CUSTOM, GENERIC.split("\n{-#").next().unwrap()] {
        let comments = text.replace('\n', " // é } \" >\n");
        let saved = [text.replace('\n', "\r\n"), format!("\u{feff}{text}"), comments];
        for variant in saved.into_iter().chain([text.replace('\n', " "), text.replace("  ", "\t")])
        {
            assert_eq!(reprinted(&variant), text);
        }
    }
    let doubled = "\"a.b\"() {v = #a.b<1,\r\r\n2>} : () -> ()";
    assert!(reprinted(doubled).contains("#a.b<1,\n2>"));
    let spread = "\"a.b\"() {v = dense<[1, // one >\r\n  2]> : tensor<2xi8>} : () -> ()";
    assert!(reprinted(spread).contains("dense<[1, 2]>"));
}

#[test]
fn spellings_of_one_term_share_a_handle() {
    let cx = context();
    for (one, other) in [
        ("255 : i8", "-1 : i8"),
        ("0x10", "16 : i64"),
        ("1 : i1", "true"),
        ("0x3F800000 : f32", "1. : f32"),
        (r#""é\n""#, r#""\C3\a9\0A""#),
        (r#"@"f""#, "@f"),
        ("{b, a = unit}", r#"{"a", b}"#),
        ("memref<4 x f32, affine_map<(i)->(i)>, 0>", "memref<4xf32>"),
        ("strided<[1], offset: 0>", "strided<[1]>"),
    ] {
        assert_eq!(cx.parse_attr(one).unwrap(), cx.parse_attr(other).unwrap(), "{one}");
    }
}

#[test]
fn types_may_differ_only_in_what_is_not_interpreted() {
    let cx = context();
    let same = |a, b| cx.may_be_same_type(cx.parse_type(a).unwrap(), cx.parse_type(b).unwrap());
    assert!(same("tuple<!llvm.ptr>", "tuple<!llvm.ptr<0>>"));
    assert!(same("memref<4xi8, affine_map<(i) -> (i + 0)>>", "memref<4xi8>"));
    assert!(!same("!llvm.ptr", "!fir.ref<i8>"));
    assert!(!same("memref<4xi8, 1>", "memref<4xi8>"));
    assert!(!same("tensor<4x!a.b>", "tensor<5x!a.b>"));
}

#[test]
fn generic_form_gets_a_module_only_on_request() {
    let module = Module::parse("\"a.b\"() : () -> ()").unwrap();
    assert_eq!(module.to_string(), "\"a.b\"() : () -> ()\n");
    assert!(module.to_text(Form::Generic).starts_with("\"builtin.module\"() ({\n  \"a.b\"()"));
}

#[test]
fn an_op_that_custom_syntax_would_change_stays_generic() {
    let text = r#"func.func @f(%arg0: index) {
  "scf.for"(%arg0, %arg0, %arg0) ({
  ^bb0(%arg1: index loc("i")):
    scf.yield
  }) : (index, index, index) -> ()
  scf.for %arg2 = %arg0 to %arg0 step %arg0 {
    scf.yield loc("kept")
  }
  %0 = "memref.alloc"() <{operandSegmentSizes = array<i64: 0, 0>}> : () -> memref<f32>
  %1 = memref.alloc()[%arg0] : memref<4xf32, affine_map<(d0)[s0] -> (d0 + s0)>>
  return
}
"#;
    assert_eq!(reprinted(text), text);
}

#[test]
fn an_entry_block_keeps_its_label_if_it_is_a_successor() {
    let text = "\"scf.execute_region\"() ({\n^bb0:\n  cf.br ^bb0\n}) : () -> ()\n";
    assert_eq!(reprinted(text), text);
}

#[test]
fn old_spellings_become_properties_and_come_back() {
    let text = r#""func.func"() ({
^bb0(%arg0: i1):
  %0 = "arith.constant"() {demo.note, value = 1 : i32} : () -> i32
  "cf.cond_br"(%arg0)[^bb1, ^bb1] {operand_segment_sizes = array<i32: 1, 0, 0>} : (i1) -> ()
^bb1:
  "func.return"() : () -> ()
}) {function_type = (i1) -> (), sym_name = "f"} : () -> ()
"#;
    let mut module = Module::parse(text).unwrap();
    assert_eq!(module.to_string(), text);
    let (cx, body) = (module.context.clone(), &mut module.bodies.rows_mut()[1]);
    let (constant, branch) = (OpId::new(0), OpId::new(1));
    assert_eq!(cx.show_attr(body[constant].properties), "{value = 1 : i32}");
    assert!(cx.entry(body[branch].properties, "operandSegmentSizes").is_some());

    body[constant].name = cx.intern_name("index.constant");
    assert!(module.to_string().contains(r#""index.constant"() {demo.note, value = 1 : i32}"#));
}

#[test]
fn errors_name_the_place_and_the_cause() {
    for (text, expected) in [
        ("%c = arith.constant 300 : i8", "1:21: error: integer constant out of range for 'i8'"),
        ("%c = arith.constant 1 : i8\n%d = arith.addi %c, %c\nreturn", "2:23: error: expected ':'"),
        ("%c = arith.cmpi less, %a, %b : i8", "1:17: error: expected one of eq, ne,"),
        ("func.func @f() {\n  retrun\n}", "2:3: error: unknown op 'retrun'"),
        ("func.func @f() {\n  return\n", "1:16: error: this '{' is never closed"),
        ("func.func private @f(!word)", "1:22: error: undefined alias '!word'"),
        ("\"a.b\"() : () -> () loc(#late)", "1:20: error: undefined alias '#late'"),
        ("\"a.b\"() {s = \"open} : () -> ()\n", "1:14: error: this string has no closing quote"),
        ("\"a.b\"() {k, k} : () -> ()", "1:13: error: duplicate key 'k'"),
        ("\"a.b\"() {v = dense<[1]> : tensor<2xi8>}", "1:22: error: the elements do not have the"),
        (
            "%r:4000000000 = \"a.b\"() : () -> i8",
            "1:1: error: the op has 1 results, but 4000000000",
        ),
        ("\"a.b\"() : () -> i16777216", "1:17: error: an integer type has at most 16777215 bits"),
    ] {
        let found = &errors(text)[0];
        assert!(found.starts_with(expected), "{found}");
    }
}

#[test]
fn one_run_reports_every_wrong_name() {
    let text = "func.func @f(%a: i8) {\n  %a = arith.addi %b, %a : i16\n  cf.br ^away\n}";
    let expected = [
        "2:3: error: redefinition of value '%a'",
        "2:19: error: use of undefined value '%b'",
        "2:23: error: '%a' has type 'i8', not 'i16'",
        "3:9: error: reference to undefined block '^away'",
    ];
    assert_eq!(errors(text), expected);
}

#[test]
fn every_cut_is_read_or_refused() {
    for text in [CUSTOM, GENERIC] {
        let refused =
            (0..text.len()).step_by(7).filter(|&cut| Module::parse(&text[..cut]).is_err());
        assert!(refused.count() > text.len() / 8);
    }
}

#[test]
fn nesting_works_up_to_the_limits_and_is_refused_past_them() {
    let regions = |depth, open: &str, close: &str| open.repeat(depth) + &close.repeat(depth);
    for (open, close) in [("\"a.b\"() ({\n", "}) : () -> ()\n"), ("module {\n", "}\n")] {
        let deepest = reprinted(&regions(MAX_REGION_DEPTH, open, close));
        assert_eq!(deepest.lines().count(), 2 * MAX_REGION_DEPTH);
        assert!(errors(&regions(MAX_REGION_DEPTH + 1, open, close))[0].contains("regions nest"));
    }
    let cx = context();
    let arrays = regions(MAX_TERM_DEPTH, "[", "]");
    assert_eq!(cx.show_attr(cx.parse_attr(&arrays).unwrap()), arrays);
    assert!(cx.parse_type(&regions(100_000, "tuple<", ">")).is_err());
    assert!(cx.parse_attr(&format!("{} : i99999", "9".repeat(MAX_LITERAL_DIGITS + 1))).is_err());
}

#[test]
fn shared_aliases_are_never_expanded() {
    let doubling = |depth: usize| {
        let lines = (0..depth).map(|n| format!("#a{} = [#a{n}, #a{n}]\n", n + 1));
        format!("#a0 = [@f]\n{}\"a.b\"() {{v = #a{depth}}} : () -> ()\n", lines.collect::<String>())
    };
    let module = Module::parse(&doubling(200)).unwrap();
    assert_eq!(module.to_string(), doubling(200));
    let mut count = 0;
    module.context.symbol_refs(attribute_v(&module), &mut |_| count += 1);
    assert_eq!(count, 1);
    assert!(errors(&doubling(MAX_TERM_DEPTH))[0].contains("nest more than"));
}

#[test]
fn a_late_alias_moves_up_when_a_new_location_needs_it() {
    let text = "\"a.b\"() : () -> () loc(#late)\n#late = loc(unknown)\n";
    let mut module = Module::parse(text).unwrap();
    assert_eq!(module.to_string(), text);
    let written = module.context.parse_attr("loc(callsite(#late at #late))").ok();
    module.bodies[Module::TOP][OpId::new(0)].location.written = written;
    assert!(reprinted(&module.to_string()).starts_with("#late = loc(unknown)\n"));
}

#[test]
fn symbols_are_found_and_replaced_in_any_term() {
    let text = r#"#inner = #a.ref<@f>
"a.b"() {v = [@f::@g, tensor<1x!a.of<@"f">>, #a.pair<#inner, "@f", @other>]} : () -> ()"#;
    let module = Module::parse(text).unwrap();
    let (cx, attr) = (&module.context, attribute_v(&module));
    let mut roots = Vec::new();
    cx.symbol_refs(attr, &mut |path| roots.push(path[0].to_string()));
    assert_eq!(roots, ["f", "f", "f", "other"]);
    let renamed = cx.replace_symbols(attr, &mut |path| {
        (&*path[0] == "f").then(|| [&["new f".into()], &path[1..]].concat())
    });
    let expected =
        r#"[@"new f"::@g, tensor<1x!a.of<@"new f">>, #a.pair<#a.ref<@"new f">, "@f", @other>]"#;
    assert_eq!(cx.show_attr(renamed), expected);
}

#[test]
fn one_element_of_a_dense_constant_can_be_read() {
    let cx = context();
    for (dense, index, expected) in [
        ("dense<[[1, 2], [0xFF, 4]]> : tensor<2x2xi8>", 2, Some("-1 : i8")),
        ("dense<[1.5, -2.0]> : vector<2xf32>", 1, Some("-2.0 : f32")),
        ("dense<\"0x0100FEFF\"> : tensor<2xi16>", 1, Some("-2 : i16")),
        ("dense<\"0x0000803F\"> : tensor<9xf32>", 8, Some("1.0 : f32")),
        ("dense<true> : tensor<1000000000000xi1>", 999_999_999_999, Some("true")),
        ("dense<7> : tensor<3xi8>", 3, None),
        ("dense<[(1, 2)]> : tensor<1xcomplex<i8>>", 0, None),
    ] {
        let element = cx.dense_element(cx.parse_attr(dense).unwrap(), index);
        assert_eq!(element, expected.map(|text| cx.parse_attr(text).unwrap()), "{dense}");
    }
}

#[test]
fn values_keep_the_names_that_the_user_gave_them() {
    let text = "func.func @f(%x: i8) {\n %one, %two:2 = \"a.b\"() : () -> (i8, i8, i8)\n return }";
    let module = Module::parse(text).unwrap();
    let body = &module.bodies.rows()[1];
    let names: Vec<_> = (0..4).filter_map(|at| module.value_name(body, Value::new(at))).collect();
    assert_eq!(names, ["%x", "%one", "%two#0", "%two#1"]);
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let function = |n: usize| {
        format!(
            "func.func @f{n}(%a: !word) {{ // }}\n  module {{ func.func private @in{n}() }}\n  \
             \"a.b\"(%a) {{s = \"}}\"}} : (!word) -> () loc(#late)\n  return\n}}\n"
        )
    };
    let functions: String = (0..1000).map(function).collect();
    let valid = format!("!word = tuple<i8>\n{functions}#late = loc(unknown)\n");
    let slashes = valid.replace("s = \"}\"", "s = #a.url<x://y>");
    let broken = valid.replace("@in700()", "@in700(").replace("@f9(%a", "@f9(%b");
    for text in [valid, slashes, broken] {
        let run = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let sizes =
                |it: &Module| it.bodies.rows().iter().map(|it| it.op_count()).collect::<Vec<_>>();
            pool.install(|| Module::parse(&text).map(|module| (module.to_string(), sizes(&module))))
        };
        assert!(run(1) == run(2) && run(1) == run(7));
    }
}

#[test]
fn parts_of_a_split_file_stand_alone_and_keep_their_lines() {
    let options = ReadOptions { split: true, ..ReadOptions::default() };
    let text = "func.func private @f()\n\n// -----\n\nfunc.func private @f()\n";
    assert_eq!(written(&read(text, &options).unwrap(), false), text);
    let error = read(&text.replace("()", "(?)"), &options).err().unwrap().to_string();
    assert!(error.contains("in.mlir:1:22: error") && error.contains("in.mlir:5:22: error"));
}

#[test]
fn without_a_host_tool_the_error_says_how_to_go_on() {
    let options = ReadOptions { host_tool: HostTool::None, ..ReadOptions::default() };
    for (op, tool) in [("llvm.func", "mlir-opt"), ("hlfir.assign", "fir-opt")] {
        let error = read(&format!("module {{\n  {op}\n}}"), &options).err().unwrap().to_string();
        assert!(error.starts_with("in.mlir:2:3: error") && error.contains(op), "{error}");
        assert!(error.ends_with(&format!("{tool} --mlir-print-op-generic in.mlir")), "{error}");
    }
}

#[test]
fn bytes_that_are_not_text_are_located() {
    let error = Document::read("in.mlir", b"\n// \xE9".into(), &ReadOptions::default()).err();
    assert!(error.unwrap().to_string().starts_with("in.mlir:2:4: error: this is not UTF-8"));
}

fn print(arguments: &[&Path], input: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_satura"));
    command.arg("print").args(arguments);
    let pipes = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = pipes.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}

#[test]
fn output_is_replaced_only_on_success() {
    let folder = tempfile::tempdir().unwrap();
    let (file, to) = (folder.path().join("a b.mlir"), Path::new("-o"));
    fs::write(&file, CUSTOM.replace('\n', "\r\n")).unwrap();
    assert!(print(&[&file, to, &file], "").status.success());
    assert_eq!(print(&[to, &file], "broken").status.code(), Some(1));
    assert_eq!(fs::read_to_string(&file).unwrap(), CUSTOM);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(env!("CARGO_BIN_EXE_satura"));
    let output = command.args(["print", "tests/text/custom.mlir"]).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

    use super::*;

    #[test]
    fn links_pipes_and_permissions_stay_as_they_are() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link, pipe] = ["file", "link", "pipe"].map(|name| folder.path().join(name));
        fs::write(&file, "").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        symlink("file", &link).unwrap();
        assert!(print(&[Path::new("-o"), &link], CUSTOM).status.success());
        assert!(link.is_symlink() && fs::read_to_string(&file).unwrap() == CUSTOM);
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);

        assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        std::thread::scope(|scope| {
            scope.spawn(|| print(&[Path::new("-o"), &pipe], CUSTOM));
            assert_eq!(fs::read_to_string(&pipe).unwrap(), CUSTOM);
        });
        assert!(fs::metadata(&pipe).unwrap().file_type().is_fifo());
    }

    #[test]
    fn the_host_tool_is_used_both_ways_and_errors_name_the_users_lines() {
        let host_tool = HostTool::Path("tests/text/host-tool".into());
        let options = ReadOptions { host_tool, ..ReadOptions::default() };
        let document = read("\n  %x = demo.fine\n", &options).unwrap();
        let module = &document.modules()[0];
        assert_eq!(module.value_name(&module.bodies[Module::TOP], Value::new(0)).unwrap(), "%x");
        assert!(
            written(&document, false).starts_with("// printed by the host\n\"builtin.module\"")
        );
        assert!(!written(&document, true).contains("loc("));

        let other_version = read("\n  %x = arith.constant demo.fine\n", &options).unwrap();
        assert!(written(&other_version, false).starts_with("// printed by the host"));
        let located = read("\n  %x = demo.fine loc(unknown)\n", &options).unwrap();
        assert!(written(&located, true).contains("loc(\"in.mlir\":2:8)"));
        for (op, expected) in [
            ("demo.refused", "in.mlir:2:8: error: no such op\n  %x = demo.refused\n"),
            ("demo.invalid", "in.mlir:2:3: error: 'arith.constant'"),
            ("arith.constant demo.refused", "in.mlir:2:23: error: expected an attribute"),
            ("demo.crash", "error: the host tool tests/text/host-tool failed"),
        ] {
            let error = read(&format!("\n  %x = {op}\n"), &options).err().unwrap().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }
}

#[test]
#[ignore = "needs mlir-opt"]
fn other_dialects_and_bytecode_come_back_in_their_form() {
    let text = "module {\n  llvm.func @f(%arg0: i8) -> i8 {\n    llvm.return %arg0 : i8\n  }\n}\n";
    let document = read(text, &ReadOptions::default()).unwrap();
    assert_eq!(written(&document, false).trim_end(), text.trim_end());

    let tool = ["mlir-opt", "mlir-opt-22"].into_iter().find_map(|name| which::which(name).ok());
    let mut command = Command::new(tool.unwrap());
    let bytecode = command.args(["--emit-bytecode", "tests/text/custom.mlir"]).output().unwrap();
    let again = |bytes| Document::read("in.mlirbc", bytes, &ReadOptions::default()).unwrap();
    let first = again(bytecode.stdout);
    let bytes = first.write(false).unwrap().into_bytes();
    assert!(bytes.starts_with(b"ML\xEFR"));
    assert_eq!(written(&again(bytes), true), written(&first, true));
}
