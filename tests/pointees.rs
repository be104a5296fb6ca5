//! The deduced pointee types of kernel parameters, for each source of evidence.

use std::collections::HashMap;
use std::io::Write;
use std::process::{Command, Stdio};

use satura::Module;
use satura::dialect::llvm::pointees::Pointees;

/// Each kernel's body over the parameters `%p` and `%q`, and what those point to.
const KERNELS: [(&str, [&str; 2]); 12] = [
    ("", ["i8", "i8"]),
    ("%x = load float, P %p\n store i32 1, P %q", ["f32", "i32"]),
    ("%x = load i16, P %p\n %y = load i32, P %p\n store i16 %x, P %q", ["i16", "i16"]),
    ("%a = getelementptr float, P %p, i64 1", ["f32", "i8"]),
    (
        "%a = getelementptr {i32, [2 x float]}, P %p, i64 1, i32 1, i32 1\n %s = select i1 %c, P %a, P %q",
        ["struct<(i32, array<2 x f32>)>", "f32"],
    ),
    ("%s = select i1 %c, P %p, P %q\n store i64 1, P %s", ["i64", "i64"]),
    (
        "br i1 %c, label %l, label %j\nl:\n br label %j\nj:\n %s = phi P [%p, %l], [%q, %0]\n store float 1.0, P %s",
        ["f32", "f32"],
    ),
    (
        "%g = addrspacecast P %p to ptr addrspace(4)\n store i32 1, ptr addrspace(4) %g",
        ["i32", "i8"],
    ),
    (
        "store i16 1, P %p\n %e = icmp eq P %p, %q\n %w = zext i1 %e to i16\n store i16 %w, P %p",
        ["i16", "i16"],
    ),
    (
        "%x = atomicrmw add P %p, i32 1 monotonic\n %y = call spir_func i32 @_Z10atomic_addPU3AS1Vjj(P %q, i32 1)",
        ["i32", "i32"],
    ),
    ("%r = call spir_func P @second(P %p)\n %s = select i1 %c, P %r, P %q", ["f32", "f32"]),
    ("%s = select i1 %c, P @table, P %p", ["array<2 x i32>", "i8"]),
];

fn source(body: &str) -> String {
    format!(
        "target triple = \"spirv64\"
        @table = addrspace(1) global [2 x i32] [i32 1, i32 2]
        declare spir_func i32 @_Z10atomic_addPU3AS1Vjj(P , i32)
        define spir_func P @second(P %p) {{\n %a = getelementptr float, P %p, i64 1\n ret P %a\n}}
        define spir_kernel void @k(P %p, P %q, i1 %c) {{\n{body}\n ret void\n}}"
    )
    .replace("P ", "ptr addrspace(1) ")
}

fn run(tool: &str, arguments: &[&str], input: &str) -> String {
    let path =
        [format!("{tool}-22"), tool.to_owned()].iter().find_map(|name| which::which(name).ok());
    let mut command = Command::new(path.unwrap_or_else(|| panic!("{tool} is not on PATH")));
    let mut child =
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let done = child.wait_with_output().unwrap();
    assert!(done.status.success(), "{tool} refused:\n{input}");
    String::from_utf8(done.stdout).unwrap()
}

/// The pointee types of the kernel's first two parameters in a SPIR-V listing.
fn emitted(listing: &str) -> Vec<String> {
    let lines: Vec<Vec<&str>> =
        listing.lines().map(|line| line.split_whitespace().collect()).collect();
    let definitions: HashMap<&str, &[&str]> = lines
        .iter()
        .filter(|words| words.get(1) == Some(&"="))
        .map(|words| (words[0], &words[2..]))
        .collect();
    fn spell(definitions: &HashMap<&str, &[&str]>, id: &str) -> String {
        match definitions[id] {
            ["OpTypeInt", width, ..] => format!("i{width}"),
            ["OpTypeFloat", width, ..] => format!("f{width}"),
            ["OpTypePointer", _, pointee] => spell(definitions, pointee),
            ["OpTypeArray", element, length] => {
                format!("array<{} x {}>", definitions[length][2], spell(definitions, element))
            }
            ["OpTypeStruct", fields @ ..] => {
                let fields: Vec<String> =
                    fields.iter().map(|field| spell(definitions, field)).collect();
                format!("struct<({})>", fields.join(", "))
            }
            other => panic!("unexpected type {other:?}"),
        }
    }
    let kernel = lines.iter().find(|words| words.first() == Some(&"OpEntryPoint")).unwrap()[2];
    definitions[definitions[kernel][3]][2..4].iter().map(|id| spell(&definitions, id)).collect()
}

#[test]
#[ignore = "needs LLVM 22's llc and mlir-translate"]
fn parameter_types_are_those_that_the_back_end_emits() {
    for (body, expected) in KERNELS {
        let source = source(body);
        let imported =
            run("mlir-translate", &["--import-llvm", "--mlir-print-op-generic"], &source);
        let pointees = Pointees::deduce(&Module::parse(&imported).unwrap());
        let deduced: Vec<&str> = pointees
            .function("k")
            .unwrap()
            .parameters
            .iter()
            .flatten()
            .map(String::as_str)
            .collect();
        assert_eq!(emitted(&run("llc", &["-O0"], &source)), expected, "llc on:\n{body}");
        assert_eq!(deduced, expected, "satura on:\n{body}");
    }
}

#[test]
fn the_first_use_wins_and_the_others_are_casts() {
    let module = Module::parse(
        r#""llvm.func"() <{function_type = !llvm.func<void (ptr, ptr)>, sym_name = "k"}> ({
        ^entry(%p: !llvm.ptr, %q: !llvm.ptr):
          %x = "llvm.load"(%p) : (!llvm.ptr) -> f32
          %y = "llvm.load"(%p) : (!llvm.ptr) -> i32
          "llvm.store"(%y, %p) : (i32, !llvm.ptr) -> ()
          "llvm.return"() : () -> ()
        }) : () -> ()"#,
    );
    let pointees = Pointees::deduce(&module.unwrap());
    let kernel = pointees.function("k").unwrap();
    assert_eq!(kernel.parameters, [Some("f32".to_owned()), Some("i8".to_owned())]);
    assert_eq!(kernel.casts, 1);
}
