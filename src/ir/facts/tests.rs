use super::dialects::{OVERRIDES, TABLES, dialect_of, matches};
use super::ods::FactsFile;
use super::*;
use crate::ir::Source;

fn with(text: &str) -> Result<Dialects, String> {
    let mut dialects = Dialects::default();
    dialects.add(&Source::new("my.facts", text)).map_err(|error| error.to_string())?;
    Ok(dialects)
}

#[test]
fn every_built_in_op_is_found_and_written_as_it_was_read() {
    let dialects = Dialects::default();
    for (dialect, table) in TABLES {
        let stanzas = read::stanzas(table).unwrap();
        assert!(!stanzas.is_empty(), "{dialect}");
        for mut stanza in stanzas {
            let name = stanza.names.next().unwrap();
            let facts = read::define(stanza.lines).unwrap();
            assert_eq!(facts.to_string(), stanza.lines.replace('\r', ""), "{name}");
            assert_eq!(dialects.facts(name).attributes, facts.attributes, "{name}");
            assert!(dialects.facts(name).traits.contains(Traits::KNOWN), "{name}");
        }
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_do_not_matter() {
    let clean = "satura-dialect 1\n# A comment.\nop my.get\n  effects read\n  result value\n";
    let facts = |text: &str| with(text).unwrap().facts("my.get");
    assert_eq!(facts(clean).effects, Effects::READ);
    let mixed = clean.replace("\n  ", "\r  ");
    for text in [clean.replace('\n', "\r"), clean.replace('\n', "\r\n"), mixed] {
        assert_eq!(facts(&text), facts(clean));
        assert_eq!(facts(&format!("\u{feff}{text}")), facts(clean));
    }
}

#[test]
fn every_override_applies_to_some_op() {
    assert!(!OVERRIDES.is_empty());
    for (pattern, lines) in OVERRIDES.iter() {
        let ops = Dialects::builtin_ops(dialect_of(pattern));
        let ops: Vec<_> = ops.filter(|name| matches(pattern, name)).collect();
        assert!(!ops.is_empty(), "{pattern}");
        for name in ops {
            read::amend(lines, &mut OpFacts::clone(&Dialects::default().facts(name))).unwrap();
        }
    }
}

#[test]
fn built_in_facts_are_consistent() {
    let dialects = Dialects::default();
    for name in TABLES.iter().flat_map(|table| Dialects::builtin_ops(table.0)) {
        let facts = dialects.facts(name);
        let has = |traits| facts.traits.intersects(traits);
        let is_inert = facts.effects.is_empty() && facts.regions.is_empty();
        assert!(!(is_inert && facts.results.is_empty()) || has(Traits::TERMINATOR), "{name}");
        assert!(!(is_inert && has(Traits::SYMBOL | Traits::CONVERGENT)), "{name}");
        if has(Traits::SPECULATABLE) {
            assert!(facts.effects.is_empty(), "{name}");
            assert!(!has(Traits::DISTINCT | Traits::CONVERGENT), "{name}");
        }
        assert!(!has(Traits::COMMUTATIVE) || facts.operands.len() <= 2, "{name}");
    }
}

#[test]
fn ops_that_look_purer_than_they_are() {
    let facts = |name| Dialects::default().facts(name);
    for name in ["arith.remsi", "arith.divui", "llvm.urem", "spirv.SMod", "fir.box_addr"] {
        assert!(facts(name).effects.is_empty(), "{name}");
        assert!(!facts(name).traits.contains(Traits::SPECULATABLE), "{name}");
    }
    for name in ["llvm.freeze", "fir.dummy_scope", "hlfir.declare", "linalg.index"] {
        assert!(facts(name).traits.contains(Traits::DISTINCT), "{name}");
    }
    assert!(facts("spirv.GroupNonUniformShuffle").traits.contains(Traits::CONVERGENT));
    assert_eq!(facts("hlfir.apply").effects, Effects::READ);
    assert_eq!(facts("llvm.load").effects, Effects::all());
    assert_eq!(facts("memref.store").operands[1].effects, Effects::WRITE);
}

#[test]
fn unknown_ops_may_do_anything() {
    for name in ["arith.", "arith.add", "arith.zzz", "arith.a", "my.op", "op", ""] {
        assert_eq!(*Dialects::default().facts(name), OpFacts::unknown(), "{name}");
    }
}

#[test]
fn a_users_file_defines_and_amends() {
    let text = "\u{feff}satura-dialect 1\r\nop my.a my.b # two\r\n\teffects none\r\nop my.goto\r\n\
                role jump\r\namend my.b arith.add*\r\n effects read\r\n traits -speculatable";
    let dialects = with(text).unwrap();
    assert!(!dialects.knows_dialect("my") && dialects.facts("my.a").effects.is_empty());
    assert_eq!(dialects.facts("my.b").effects, Effects::READ);
    assert_eq!(dialects.facts("arith.addf").effects, Effects::READ);
    assert_eq!(dialects.facts("my.goto").role, Some(DeclaredRole::Jump));
    assert!(dialects.facts("my.goto").traits.contains(Traits::TERMINATOR));
}

#[test]
fn what_a_user_states_outranks_a_td_file() {
    let mut dialects =
        with("satura-dialect 1\namend my.div*\ntraits -speculatable\nop my.log").unwrap();
    dialects.add_pure("my.hash");
    let error = crate::ir::Module::read(Source::default(), dialects.clone()).err().unwrap();
    assert!(error.to_string().starts_with("my.facts:2:7: error: no known op is named 'my.div*'"));

    let td = "satura-dialect 1\nsource My.td\nop my.divs my.log my.mul\neffects none\n\
              traits speculatable\nop my.hash";
    for _ in 0..2 {
        dialects.add_definitions(Source::new("My.td", td)).unwrap();
        let may_move = |op| dialects.facts(op).traits.contains(Traits::SPECULATABLE);
        assert_eq!(
            ["my.divs", "my.log", "my.mul", "my.hash"].map(may_move),
            [false, false, true, true]
        );
        assert!(dialects.check().is_ok() && dialects.knows_dialect("my"));
    }
}

#[test]
fn a_pure_op_has_no_effects_and_may_move() {
    let mut dialects = Dialects::default();
    dialects.add_pure("my.hash");
    assert!(dialects.facts("my.hash").effects.is_empty());
    assert!(dialects.facts("my.hash").traits.contains(Traits::KNOWN | Traits::SPECULATABLE));
}

#[test]
fn faults_have_positions() {
    for (text, expected) in [
        ("", "my.facts:1:1: error: expected 'satura-dialect 1'"),
        ("satura-dialect 2", "my.facts:1:16: error: this satura reads version 1, not 2"),
        ("satura-dialect 1\nop a.b\n traits pure", "my.facts:3:9: error: unknown trait 'pure'"),
        ("satura-dialect 1\nop a.b\n effects", "my.facts:3:9: error: expected 'none'"),
        ("satura-dialect 1\nop a.b\n role load x", "my.facts:3:12: error: expected an operand"),
    ] {
        let error = with(text).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn operands_are_shared_out_among_groups() {
    let groups = [Arity::One, Arity::Variadic, Arity::Optional];
    let groups = groups.map(|arity| Group { arity, ..Group::default() });
    let split = |count, sizes| signature::segments(&groups, count, sizes).map(|s| s.to_vec());
    assert_eq!(split(4, Some(&[1, 3, 0])), Some(vec![0..1, 1..4, 4..4]));
    assert_eq!(split(3, None), Some(vec![0..1, 1..2, 2..3]));
    for sizes in [&[1, 1, 2][..], &[0, 4, 0], &[1, 3], &[1, 4, -1], &[1, 2, 0]] {
        assert_eq!(split(4, Some(sizes)), None);
    }
}

#[test]
fn effects_that_a_method_computes_are_all_effects() {
    let json = r#"{
        "!instanceof": {"Op": ["A", "B"]},
        "D": {"name": "my"},
        "Listed": {"!superclasses": ["SideEffectsTraitBase"], "trait": "MemoryEffectOpInterface::Trait"},
        "Computed": {"trait": "MemoryEffectOpInterface::Trait"},
        "Maybe": {"trait": "ConditionallySpeculatable::Trait"},
        "A": {"opDialect": {"def": "D"}, "opName": "a", "traits": [{"def": "Listed"}, {"def": "Maybe"}]},
        "B": {"opDialect": {"def": "D"}, "opName": "b", "traits": [{"def": "Computed"}]}
    }"#;
    let mut file = FactsFile::default();
    file.add_dump("My.td", json.as_bytes()).unwrap();
    let dialects = with(&file.to_string()).unwrap();
    assert_eq!(dialects.facts("my.a").traits, Traits::KNOWN | Traits::SIGNATURE);
    assert!(dialects.facts("my.a").effects.is_empty());
    assert_eq!(dialects.facts("my.b").effects, Effects::all());
}
