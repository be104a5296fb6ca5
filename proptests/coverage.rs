//! Shows that the generated programs are worth testing on: they make the engine's rules fire.

use std::collections::BTreeMap;
use std::path::Path;

use proptest::strategy::ValueTree;
use satura::Optimizer;
use satura::egraph::terms::Cause;
use satura::verify::run::Seed;

use crate::generate::Programs;

const PROGRAMS: u64 = 500;

/// The rules about FIR's boxes, for which `tests/fir` generates programs, and those that need a graph
/// region or a user's rules, which `tests/saturation` has.
const ELSEWHERE: [&str; 5] = [
    "derived-from-definition",
    "descriptor-to-values",
    "equal-feedback",
    "extraction",
    "refine-each-other",
];

/// The names in the `Cause` constants under `folder`, so that a new rule cannot be forgotten.
fn engine_rules(folder: &Path, names: &mut BTreeMap<String, usize>) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            engine_rules(&path, names);
        } else {
            let text = std::fs::read_to_string(path).unwrap();
            let found = text
                .split("Cause = Cause::Engine(\"")
                .skip(1)
                .filter_map(|rest| rest.split_once('"'));
            names.extend(found.map(|(name, _)| (name.to_owned(), 0)));
        }
    }
}

/// `--nocapture` shows in how many programs each rule fires.
#[test]
fn every_engine_rule_fires() {
    let mut counts = BTreeMap::new();
    engine_rules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/egraph"), &mut counts);
    assert!(counts.contains_key("merge-equal-blocks"));
    let optimizer = Optimizer::new().trace(true);
    let mut patterns = vec![false; optimizer.rules().all().len()];
    let mut symbols = [0; 3];
    for seed in 0..PROGRAMS {
        let mut module = Programs(None).tree(Seed(seed)).current().module();
        let report = optimizer.optimize(&mut module).unwrap();
        let mut fired: Vec<Cause> =
            report.regions.iter().flat_map(|region| &region.graph.fired).map(|it| it.0).collect();
        fired.sort_unstable();
        fired.dedup();
        for cause in fired {
            match cause {
                Cause::Engine(name) => *counts.entry(name.to_owned()).or_default() += 1,
                Cause::Rule(number) => patterns[number as usize] = true,
            }
        }
        let done = [report.erased, report.merged, report.inlined];
        symbols.iter_mut().zip(done).for_each(|(count, done)| *count += usize::from(done > 0));
    }
    counts.extend(
        ["erase-symbol", "merge-functions", "inline"].map(String::from).into_iter().zip(symbols),
    );
    let matched = patterns.iter().filter(|&&fired| fired).count();
    println!("{counts:#?}\n{matched} of {} rules in PDLL", patterns.len());
    counts.retain(|name, count| *count == 0 && !ELSEWHERE.contains(&name.as_str()));
    assert!(counts.is_empty(), "these never fire: {:?}", counts.keys());
    assert!(4 * matched >= patterns.len(), "only {matched} rules in PDLL fire");
}
