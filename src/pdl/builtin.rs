//! The text of `rules/`, which is compiled in.

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$((concat!("rules/", $name), include_str!(concat!("../../rules/", $name)))),*]
    };
}

/// The files that any rule file may include by name alone, as paths and texts.
pub(super) const HEADERS: &[(&str, &str)] = embed![
    "include/scalar.pdll",
    "include/operators.pdll",
    "include/fits.pdll",
    "include/natives.pdll"
];

/// Whether one of the [`HEADERS`] declares a constraint or a rewrite of this name.
pub(super) fn declares(name: &str) -> bool {
    let heads = ["Constraint", "Rewrite"].map(|kind| format!("\n{kind} {name}("));
    HEADERS.iter().any(|header| heads.iter().any(|head| header.1.contains(head)))
}

/// The built-in rules, as paths and texts.
pub(super) const RULES: &[(&str, &str)] = embed![
    "arithmetic.pdll",
    "bitwise.pdll",
    "casts.pdll",
    "comparisons.pdll",
    "division.pdll",
    "fastmath.pdll",
    "flags.pdll",
    "floats.pdll",
    "minmax.pdll",
    "narrow-comparisons.pdll",
    "select.pdll",
    "shifts.pdll"
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_file_is_built_in() {
        for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/rules")).unwrap() {
            let path = format!("rules/{}", entry.unwrap().file_name().to_string_lossy());
            assert!(!path.ends_with(".pdll") || RULES.iter().any(|file| file.0 == path), "{path}");
        }
    }
}
