//! Each folder of `src` uses only those above it in the table of docs/architecture.md.

use std::path::Path;

const LAYERS: [&str; 10] = [
    "ir",
    "algebra",
    "dialect",
    "cost",
    "pdl",
    "extract",
    "egraph",
    "ir_bridge",
    "verify",
    "pipeline",
];

fn check(path: &Path, below: &[&str]) {
    if path.is_dir() {
        return std::fs::read_dir(path)
            .unwrap()
            .for_each(|entry| check(&entry.unwrap().path(), below));
    }
    if path.extension().is_none_or(|extension| extension != "rs") || path.ends_with("tests.rs") {
        return;
    }
    let text = std::fs::read_to_string(path).unwrap();
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    for line in code.lines().filter(|line| !line.trim_start().starts_with("//")) {
        let used = below.iter().find(|layer| line.contains(&format!("crate::{layer}")));
        assert_eq!(used, None, "{}: {line}", path.display());
    }
}

#[test]
fn imports_point_one_way() {
    for (at, layer) in LAYERS.iter().enumerate() {
        check(
            &Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer.replace('_', "-")),
            &LAYERS[at + 1..],
        );
    }
}
