//! Runs the commands in the manual, and follows its links.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(ROOT);
    let docs = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.chain(["README.md", "rules/README.md"].map(|name| root.join(name)));
    let pages = paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// The fenced blocks of all pages in one language.
fn blocks(language: &str) -> Vec<String> {
    let of_page = |(_, text): (PathBuf, String)| {
        let fenced =
            text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
        fenced
            .filter(|block| block.0 == language)
            .map(|block| block.1.to_owned())
            .collect::<Vec<_>>()
    };
    pages().into_iter().flat_map(of_page).collect()
}

/// Runs what follows `satura` in a line, up to any comment or shell operator.
fn run(arguments: &str, folder: &Path, has_tools: bool) -> Output {
    let words =
        arguments.split_whitespace().take_while(|word| !["#", "|", ">", "&&", ";"].contains(word));
    let mut command = Command::new(env!("CARGO_BIN_EXE_satura"));
    if !has_tools {
        command.env("PATH", "");
    }
    command
        .args(words.map(|word| word.trim_end_matches(';')))
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .unwrap()
}

#[test]
fn transcripts_on_the_examples_are_what_the_command_prints() {
    let transcripts = blocks("console");
    let commands =
        transcripts.iter().filter_map(|block| block.strip_prefix("$ satura ")?.split_once('\n'));
    let runnable: Vec<_> =
        commands.filter(|command| command.0.starts_with("opt examples/")).collect();
    assert!(runnable.len() >= 3);
    for (arguments, expected) in runnable {
        let done = run(arguments, Path::new(ROOT), false);
        let printed = String::from_utf8([done.stdout, done.stderr].concat()).unwrap();
        let found = expected
            .split("...\n")
            .try_fold(printed.as_str(), |rest, part| Some(rest.split_once(part)?.1));
        assert!(found.is_some(), "satura {arguments} printed:\n{printed}");
    }
}

#[test]
fn the_first_rules_of_the_guide_run_as_shown_without_a_warning() {
    let guide = std::fs::read_to_string(Path::new(ROOT).join("rules/README.md")).unwrap();
    let command = guide.lines().find(|line| line.starts_with("satura opt ")).unwrap();
    let rules = guide.split("```").find_map(|block| block.strip_prefix("pdll")).unwrap();
    let input = r#"func.func @f(%a: i32) -> i32 {
      %b = "my.transpose"(%a) : (i32) -> i32
      %c = "my.transpose"(%b) : (i32) -> i32
      %d = "my.scale"(%c) {by = 8 : i32} : (i32) -> i32
      "my.log"(%d) {level = "debug"} : (i32) -> ()
      return %d : i32
    }"#;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("mine.pdll"), rules).unwrap();
    std::fs::write(folder.path().join("in.mlir"), input).unwrap();
    let done = run(&command["satura".len()..], folder.path(), false);
    let [output, messages] = [done.stdout, done.stderr].map(|it| String::from_utf8(it).unwrap());
    assert_eq!(messages, "");
    assert!(output.contains(r#""my.shift"(%arg0) {by = 3 : i32}"#), "{output}");
    assert!(!output.contains("my.log"), "{output}");
}

#[test]
fn every_command_line_is_well_formed() {
    let folder = tempfile::tempdir().unwrap();
    let all = [blocks("sh"), blocks("console")].concat();
    let lines = all.iter().flat_map(|block| block.lines()).filter(|line| !line.ends_with('\\'));
    for arguments in lines.filter_map(|line| line.trim_start_matches("$ ").strip_prefix("satura "))
    {
        let done = run(arguments, folder.path(), false);
        assert_ne!(
            done.status.code(),
            Some(2),
            "satura {arguments}: {}",
            String::from_utf8_lossy(&done.stderr)
        );
    }
}

#[test]
#[ignore = "needs llvm-tblgen"]
fn the_example_dialect_is_optimized_by_its_rules() {
    let arguments = "opt examples/dialect/sum.mlir --rules examples/dialect/poly.pdll --explain";
    let done = run(arguments, Path::new(ROOT), true);
    let [output, explanation] =
        [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(
        output.contains("\"poly.add\"(%arg0, %arg1)") && !output.contains("ntt"),
        "{output}{explanation}"
    );
    assert!(
        explanation.contains("poly.add: Linear") && explanation.contains("poly.intt: Cancel"),
        "{explanation}"
    );
}

#[test]
fn every_link_within_the_project_leads_to_a_file() {
    for (path, text) in pages() {
        let prose = text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2));
        let targets = prose
            .flat_map(|part| part.split("](").skip(1))
            .filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(path.with_file_name(target).exists(), "{}: {target}", path.display());
        }
    }
}
