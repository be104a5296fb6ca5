use super::*;
use crate::ir::{Location, Module, Op};

const NESTED: &str = r#"
module @outer {
  func.func nested @f() { return }
  func.func private @g() { call @f() : () -> ()
    return }
}
func.func private @f()
%t = "x.user"() {a = [{b = @outer::@f}], c = #x.attr<@f>} : () -> !x.type<@outer::@f>
"#;

fn indexed(text: &str) -> (Module, SymbolTables) {
    let module = Module::parse(text).unwrap();
    let tables = SymbolTables::new(&module);
    (module, tables)
}

fn find(tables: &SymbolTables, path: &[&str]) -> SymbolId {
    tables.lookup(SymbolTables::FILE, path).unwrap()
}

#[test]
fn each_table_has_its_own_names() {
    let (module, tables) = indexed(NESTED);
    let (inner, outer) = (find(&tables, &["outer", "f"]), find(&tables, &["f"]));
    assert_eq!(tables.symbol(inner).visibility, Visibility::Nested);
    assert_eq!(tables.symbol(outer).visibility, Visibility::Private);
    assert_eq!(tables.lookup(SymbolTables::FILE, &["g"]), None);
    let uses = SymbolUses::new(&module, &tables);
    assert_eq!((uses.of(inner).len(), uses.users(inner).count()), (3, 2));
    assert_eq!(uses.of(outer).len(), 1);
    assert_eq!(uses.users(find(&tables, &["outer"])).count(), 1);
}

#[test]
fn renaming_reaches_attributes_and_types() {
    let (mut module, mut tables) = indexed(NESTED);
    let inner = find(&tables, &["outer", "f"]);
    assert_eq!(&*tables.rename(&mut module, inner, "g").unwrap(), "g_0");
    let outer = find(&tables, &["outer"]);
    tables.rename(&mut module, outer, "lib").unwrap();
    let text = module.to_string();
    for expected in ["call @g_0()", "b = @lib::@g_0", "!x.type<@lib::@g_0>", "#x.attr<@f>"] {
        assert!(text.contains(expected), "{expected} in {text}");
    }
    assert_eq!(find(&tables, &["lib", "g_0"]), inner);
}

#[test]
fn an_unknown_op_may_hide_a_table_or_a_use() {
    for user in [
        r#""x.call"() {callee = "f"} : () -> ()"#,
        r#""x.module"() ({ "x.def"() {sym_name = "f"} : () -> ()
                           "x.use"() {of = @f} : () -> () }) : () -> ()"#,
    ] {
        let (mut module, mut tables) = indexed(&format!("func.func private @f()\n{user}"));
        let f = find(&tables, &["f"]);
        let uses = SymbolUses::new(&module, &tables);
        assert!(matches!(uses.of(f), [found] if found.kind == UseKind::Possible), "{user}");
        assert!(tables.rename(&mut module, f, "g").is_err());
    }
}

#[test]
fn symbols_are_inserted_replaced_and_erased() {
    let (mut module, mut tables) = indexed(NESTED);
    let op = Op::new(module.context.intern_name("x.def"), Location::default());
    let new = tables.insert(&mut module, SymbolTables::FILE, "f", op).unwrap();
    let (old, outer) = (find(&tables, &["f"]), find(&tables, &["outer"]));
    let uses = SymbolUses::new(&module, &tables);
    let elsewhere = find(&tables, &["outer", "f"]);
    assert!(tables.replace_all_uses(&mut module, &uses, &[(old, elsewhere)]).is_err());
    tables.replace_all_uses(&mut module, &uses, &[(old, new)]).unwrap();
    tables.erase(&mut module, &[old, outer]);
    assert_eq!(tables.symbols().map(|entry| &*entry.1.name).collect::<Vec<_>>(), ["f_0"]);
    assert_eq!(tables.bodies().count(), 1);
    let text = module.to_string();
    assert!(text.contains("#x.attr<@f_0>") && !text.contains("func.func"), "{text}");
}
