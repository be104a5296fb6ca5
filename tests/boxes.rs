//! Random sequences of operations on allocatables and pointers must behave the same once optimized,
//! in a model of descriptors that has flang's stack slots and alias tags.

#[path = "fir/model.rs"]
mod model;
#[path = "fir/program.rs"]
mod program;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use satura::{Module, Optimizer};

use self::program::{Statement, Variable};

fn optimized(text: &str) -> Module {
    let mut module = Module::parse(text).unwrap();
    Optimizer::new().optimize(&mut module).unwrap();
    // Reading it back verifies it.
    Module::parse(&module.to_string()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: std::env::var("PROPTEST_CASES").map_or(96, |count| count.parse().unwrap()),
        ..ProptestConfig::default()
    })]

    #[test]
    fn descriptors_behave_as_before(
        statements in program::statements(),
        inputs in prop::collection::vec(prop::array::uniform4(-2i64..5), 6),
    ) {
        let text = program::lower(&statements);
        let (before, after) = (Module::parse(&text).unwrap(), optimized(&text));
        for input in inputs {
            let wanted = model::run(&before, &input).expect("the program is valid");
            prop_assert_eq!(model::run(&after, &input), Ok(wanted), "{}\n{}", text, after);
        }
    }
}

#[test]
fn a_local_allocatable_leaves_memory() {
    use Statement::*;
    let a = Variable::Plain;
    let renew = If(0, vec![Deallocate(a), Allocate(a, 1, 2)], vec![]);
    let text = program::lower(&[Loop(3, vec![Inquire(a), renew, Write(a, 0), Read(a)])]);
    let output = optimized(&text).to_string();
    let is_access = |line: &&str| line.contains("fir.load") || line.contains("fir.store");
    assert_eq!(output.lines().filter(is_access).find(|line| line.contains("!fir.box")), None);
    assert!(!output.contains("fir.box_dims"), "{output}");
}

#[test]
fn the_model_sees_a_wrong_alias_tag() {
    use Statement::*;
    let a = Variable::Plain;
    let text = program::lower(&[Allocate(a, 0, 0), Write(a, 0)]);
    let direct = "\"fir.store\"(%c1, %fresh) : (index, !fir.heap<!fir.array<?xi64>>) -> ()";
    let line = text.lines().find(|line| line.contains("fir.allocmem")).unwrap();
    let direct = direct.replace("%fresh", line.split(' ').next().unwrap());
    let mixed = Module::parse(&text.replace(line, &format!("{line}\n{direct}"))).unwrap();
    assert_eq!(model::run(&mixed, &[2; 4]), Err("alias tags that do not overlap"));
}
