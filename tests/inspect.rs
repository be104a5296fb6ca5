//! What `satura opt` shows of its work: pictures, exports, explanations and statistics.

use std::path::Path;
use std::process::{Command, Output};

const EXAMPLE: &str = "examples/twins.mlir";

const HOSTILE: &str = r#"
func.func @"../<b>&\22 \\N\0A{x}"(%a: i32) -> i32 {
  %r = "x.<i>\22]"(%a) {value = "</td>\\G\00&amp;", callee = @"a<b"} : (i32) -> i32
  return %r : i32
}"#;

fn satura(arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_satura"));
    let done = command.current_dir(env!("CARGO_MANIFEST_DIR")).args(arguments).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    done
}

fn stderr(arguments: &[&str]) -> String {
    String::from_utf8(satura(arguments).stderr).unwrap()
}

/// The files that `flag` writes for `input`, sorted by name, with their text.
fn dumps(input: &str, flag: &str, more: &[&str]) -> Vec<(String, String)> {
    let folder = tempfile::tempdir().unwrap();
    satura(&[&["opt", input, flag, folder.path().to_str().unwrap()], more].concat());
    let paths = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: &Path| {
        (
            path.file_name().unwrap().to_str().unwrap().to_owned(),
            std::fs::read_to_string(path).unwrap(),
        )
    };
    let mut files: Vec<_> = paths.map(|path| read(&path)).collect();
    files.sort();
    files
}

fn dumps_of_text(text: &str, more: &[&str]) -> Vec<(String, String)> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    dumps(file.path().to_str().unwrap(), "--dot", more)
}

fn chain(length: usize) -> String {
    let ops: String = (0..length).map(|at| format!("%v{} = arith.divui %v{at}, %b : i32\n%w{at} = arith.xori %v{at}, %b : i32\n\"x.use\"(%w{at}) : (i32) -> ()\n", at + 1)).collect();
    format!("func.func @f(%v0: i32, %b: i32) {{\n{ops}return\n}}\nfunc.func @g() {{\nreturn\n}}")
}

#[test]
fn pictures_show_the_graph_before_and_after() {
    let files = dumps(EXAMPLE, "--dot", &["--dot-rounds"]);
    let names: Vec<&str> = files.iter().map(|file| file.0.as_str()).collect();
    assert_eq!(names[..3], ["twins.after.dot", "twins.before.dot", "twins.round-1.dot"]);
    let (after, before) = (&files[0].1, &files[1].1);
    assert!(before.contains("cf.cond_br %c") && before.contains("arith.cmpi ne"));
    assert!(
        !after.contains("cf.cond_br")
            && after.contains("<i>merged</i>")
            && after.contains("<i>dead</i>")
    );
    assert!(after.contains("%x : i32") && after.contains("arith.muli %a, %next"));
}

#[test]
fn a_large_graph_is_cut_and_says_so() {
    let files = dumps_of_text(&chain(400), &["--dot-function", "f", "--dot-around", "%w7"]);
    assert_eq!(files.len(), 2);
    assert!(files[0].1.contains("%w7 : i32") && !files[0].1.contains("%w300 : i32"));
    assert!(files[0].1.contains("left out: "));
}

#[test]
fn users_text_is_safe_in_labels_and_file_names() {
    let files = dumps_of_text(HOSTILE, &[]);
    assert_eq!(files.len(), 2);
    for (name, text) in files {
        assert!(
            name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c))
                && !name.contains("..")
        );
        assert!(!text.contains("x.<i>") && text.contains("&#60;/td&#62;"));
    }
}

#[test]
#[ignore = "needs Graphviz"]
fn graphviz_draws_the_pictures_without_a_warning() {
    let all =
        [dumps(EXAMPLE, "--dot", &[]), dumps_of_text(HOSTILE, &[]), dumps_of_text(&chain(30), &[])];
    for (name, text) in all.concat() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let done = Command::new("dot").arg("-Tsvg").arg(file.path()).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&done.stderr), "", "{name}");
        assert!(done.status.success());
    }
}

#[test]
fn the_export_is_a_graph_that_extract_reads() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &dumps(EXAMPLE, "--json", &["--cost-model", "size"])[0].1).unwrap();
    let answer = satura(&["extract", file.path().to_str().unwrap(), "--extractor", "exact"]).stdout;
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&answer).unwrap()["cost"], 2.0);
}

#[test]
fn explanations_name_the_place_and_the_chain() {
    let text = stderr(&["opt", EXAMPLE, "--explain"]);
    let line = |end: &str| {
        text.lines().find(|line| line.ends_with(end)).unwrap_or_else(|| panic!("{end} in {text}"))
    };
    assert!(line(" -> known-region").starts_with("examples/twins.mlir:23:3: scf.if: "));
    assert!(line("merge-equal-blocks").contains(": cf.br: "));
    assert!(line("@complain: dead-symbol").starts_with("examples/twins.mlir:4:1: "));
}

#[test]
fn statistics_come_as_text_and_json_and_change_nothing() {
    assert!(stderr(&["opt", EXAMPLE, "--stats"]).starts_with("ops      20 -> 6\n"));
    let file = tempfile::NamedTempFile::new().unwrap();
    let done = satura(&["opt", EXAMPLE, "--stats=json", "--report", file.path().to_str().unwrap()]);
    let stats: serde_json::Value =
        serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap();
    assert_eq!(
        (&stats["stops"]["saturated"], &stats["rules"]["merge-equal-blocks"]),
        (&1.into(), &1.into())
    );
    assert!(done.stderr.is_empty());
    assert_eq!(done.stdout, satura(&["opt", EXAMPLE]).stdout);
}

/// Why saturation stops on a load that `distance` loads of other places part from its store.
fn stop_with_a_store_at(distance: usize) -> String {
    let load = |at| {
        format!(
            "%i{at} = arith.constant {at} : index\n\
             %v{at} = memref.load %m[%i{at}] : memref<1000xi32>\n"
        )
    };
    let loads: String = (1..=distance).chain([0]).map(load).collect();
    let values: Vec<String> = (0..=distance).map(|at| format!("%v{at}")).collect();
    let (values, types) = (values.join(", "), vec!["i32"; distance + 1].join(", "));
    let text = format!(
        "func.func @f(%m: memref<1000xi32>, %x: i32) -> ({types}) {{\n\
         %zero = arith.constant 0 : index\n\
         memref.store %x, %m[%zero] : memref<1000xi32>\n\
         {loads}return {values} : {types}\n}}"
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let stats = stderr(&["opt", file.path().to_str().unwrap(), "--host-tool", "none", "--stats"]);
    // No rule of a user was cut short, so there is no warning.
    assert!(!stats.contains("warning"), "{stats}");
    stats.lines().find(|line| line.starts_with("stopped")).unwrap().to_owned()
}

#[test]
fn a_load_that_runs_out_of_fuel_is_not_saturated() {
    assert_eq!(stop_with_a_store_at(10), "stopped  1 saturated");
    assert_eq!(stop_with_a_store_at(300), "stopped  1 search limit");
}

#[test]
fn validation_checks_each_function() {
    assert!(stderr(&["opt", EXAMPLE, "--validate"]).starts_with("@twins: "));
}

#[test]
fn completions_know_the_flags() {
    assert!(
        String::from_utf8(satura(&["completions", "bash"]).stdout)
            .unwrap()
            .contains("--dot-around")
    );
}
