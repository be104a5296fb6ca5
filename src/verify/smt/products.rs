//! Makes a nonlinear integer problem linear, by listing true facts about its products.
//!
//! z3 4.8 cannot prove `x / a / b = x / (a * b)`. It can once each product is just another unknown,
//! and each comparison that such a proof needs has been multiplied by each factor.

use std::fmt::Write;

/// Expands products of sums, and then knows nothing of the products that remain.
pub(super) const LINEAR: &str = "(then (using-params simplify :som true :sort_sums true) \
    (using-params smt :arith.nl false :arith.solver 2))";

/// The number of lemmas grows with the fourth power of these.
const MOST_DIVISIONS: usize = 5;
const MOST_FACTORS: usize = 12;

/// A division of natural numbers by an unknown, as terms.
pub(super) struct Division {
    pub dividend: String,
    pub divisor: String,
    pub quotient: String,
    pub remainder: String,
}

/// The nonlinear parts of a query.
#[derive(Default)]
pub(super) struct Facts {
    pub divisions: Vec<Division>,
    /// The operands of products.
    pub factors: Vec<String>,
    /// Terms that are equal in some cases.
    pub equals: Vec<(String, String)>,
}

impl Facts {
    /// Assertions that hold for all integers that satisfy the divisions.
    pub fn lemmas(&self) -> String {
        let divisions = &self.divisions[..self.divisions.len().min(MOST_DIVISIONS)];
        let mut factors: Vec<_> = divisions
            .iter()
            .flat_map(|at| [&at.divisor, &at.quotient])
            .chain(&self.factors)
            .collect();
        factors.sort();
        factors.dedup();
        factors.truncate(MOST_FACTORS);
        let mut script = String::new();
        for division in divisions {
            let Division { dividend: x, divisor: y, quotient: q, remainder: r } = division;
            let siblings =
                divisions.iter().filter(|other| other.divisor == *y && other.quotient != *q);
            let siblings: Vec<_> = siblings.map(|other| &*other.quotient).collect();
            for m in &factors {
                let _ = writeln!(script, "(assert (= (* {x} {m}) (* (+ (* {q} {y}) {r}) {m})))");
                scale(&mut script, r, y, m);
                scale(&mut script, r, "0", m);
                scale(&mut script, q, m, y);
                // A quotient is unique, and these are what it may turn out to be.
                for first in &siblings {
                    for second in siblings.iter().filter(|&second| second != first).chain([&"0"]) {
                        scale(&mut script, q, &format!("(+ (* {first} {m}) {second})"), y);
                    }
                }
            }
        }
        for ((a, b), m) in
            self.equals.iter().flat_map(|pair| factors.iter().map(move |m| (pair, m)))
        {
            let _ = writeln!(script, "(assert (=> (= {a} {b}) (= (* {a} {m}) (* {b} {m}))))");
        }
        for (a, b) in self.factors.iter().zip(self.factors.iter().skip(1)).step_by(2) {
            scale(&mut script, a, "0", b);
        }
        script
    }
}

/// States that multiplying by `m` keeps the order of the integers `a` and `b`, unless it is negative.
fn scale(script: &mut String, a: &str, b: &str, m: &str) {
    let _ = writeln!(script, "(assert (=> (= {a} {b}) (= (* {a} {m}) (* {b} {m}))))");
    for (low, high) in [(a, b), (b, a)] {
        let _ = writeln!(
            script,
            "(assert (=> (and (< {low} {high}) (>= {m} 0)) (<= (* (+ {low} 1) {m}) (* {high} {m}))))"
        );
    }
}
