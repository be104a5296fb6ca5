//! Interns types, attributes and op names, for all threads that work on one module.
//!
//! Handles are numbered in the order in which threads happen to arrive, so nothing may sort by them.

use std::hash::Hash;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use ahash::{AHashMap, RandomState};
use hashbrown::HashTable;
use num_traits::ToPrimitive;

use super::aliases::Aliases;
use super::custom::Syntax;
use super::{
    Attr, AttrKind, Dialects, Entity, OpFacts, Signedness, Text, Traits, Type, TypeKind, entity,
};

entity! {
    /// An interned op name, which carries the op's facts.
    pub struct OpName
}

struct Interner<T> {
    items: boxcar::Vec<T>,
    index: RwLock<HashTable<(u64, u32)>>,
    hasher: RandomState,
}

impl<T> Interner<T> {
    fn new() -> Self {
        Self { items: boxcar::Vec::new(), index: RwLock::default(), hasher: RandomState::new() }
    }

    fn intern<K: Hash>(&self, key: K, is: fn(&T, &K) -> bool, make: impl FnOnce(K) -> T) -> u32 {
        let hash = self.hasher.hash_one(&key);
        let same = |entry: &(u64, u32)| is(&self.items[entry.1 as usize], &key);
        let known =
            self.index.read().unwrap_or_else(PoisonError::into_inner).find(hash, same).copied();
        if let Some((_, id)) = known {
            return id;
        }
        let mut index = self.index.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, id)) = index.find(hash, same) {
            return id;
        }
        let id = self.items.push(make(key)) as u32;
        index.insert_unique(hash, (hash, id), |entry| entry.0);
        id
    }
}

struct NameData {
    spelling: Box<str>,
    facts: Arc<OpFacts>,
    syntax: OnceLock<Option<Syntax>>,
}

/// The types, attributes and op names of a module.
pub struct Context {
    types: Interner<TypeKind>,
    attrs: Interner<AttrKind>,
    names: Interner<NameData>,
    /// The union of the traits of all those names.
    traits: AtomicU32,
    dialects: Dialects,
    aliases: OnceLock<Aliases>,
    /// Where the elements of dense constants start in their text.
    element_offsets: Mutex<AHashMap<Attr, Arc<[u32]>>>,
}

impl Context {
    /// An empty context whose ops get their facts from `dialects`.
    pub fn new(dialects: Dialects) -> Self {
        let cx = Self {
            types: Interner::new(),
            attrs: Interner::new(),
            names: Interner::new(),
            traits: AtomicU32::new(0),
            dialects,
            aliases: OnceLock::new(),
            element_offsets: Mutex::default(),
        };
        // In the order of the constants on `Type` and `Attr`.
        cx.int_type(1);
        cx.intern_type(TypeKind::Index);
        cx.intern_attr(AttrKind::Dict(Box::default()));
        cx.intern_attr(AttrKind::Unit);
        cx
    }

    /// The dialects that give ops their facts.
    pub fn dialects(&self) -> &Dialects {
        &self.dialects
    }

    /// The aliases of the file, once its top level has been read.
    pub(super) fn aliases(&self) -> Option<&Aliases> {
        self.aliases.get()
    }

    pub(super) fn set_aliases(&self, aliases: Aliases) -> &Aliases {
        self.aliases.get_or_init(|| aliases)
    }

    pub(super) fn element_offsets(
        &self,
        dense: Attr,
        find: impl FnOnce() -> Arc<[u32]>,
    ) -> Arc<[u32]> {
        let mut known = self.element_offsets.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(dense).or_insert_with(find).clone()
    }

    /// The handle of a type.
    pub fn intern_type(&self, kind: TypeKind) -> Type {
        Type(self.types.intern(kind, TypeKind::eq, |kind| kind))
    }

    /// What a type is.
    #[inline]
    pub fn ty(&self, ty: Type) -> &TypeKind {
        &self.types.items[ty.index()]
    }

    /// The signless integer type of `width` bits.
    pub fn int_type(&self, width: u32) -> Type {
        self.intern_type(TypeKind::Int { width, sign: Signedness::Signless })
    }

    /// The handle of an attribute.
    pub fn intern_attr(&self, kind: AttrKind) -> Attr {
        Attr(self.attrs.intern(kind, AttrKind::eq, |kind| kind))
    }

    /// What an attribute is.
    #[inline]
    pub fn attr(&self, attr: Attr) -> &AttrKind {
        &self.attrs.items[attr.index()]
    }

    /// The dictionary of `entries`, given in any order.
    pub fn dict(&self, mut entries: Vec<(Text, Attr)>) -> Attr {
        entries.sort_by(|a, b| (*a.0).cmp(&b.0));
        self.intern_attr(AttrKind::Dict(entries.into()))
    }

    /// The entries of a dictionary; none for any other attribute.
    #[inline]
    pub fn entries(&self, dict: Attr) -> &[(Text, Attr)] {
        match self.attr(dict) {
            AttrKind::Dict(entries) => entries,
            _ => &[],
        }
    }

    /// The entry `name` of a dictionary.
    pub fn entry(&self, dict: Attr, name: &str) -> Option<Attr> {
        self.entries(dict).iter().find(|entry| entry.0.is(name)).map(|entry| entry.1)
    }

    /// A dictionary with the entry `name` set to `value`, or without it.
    pub fn with_entry(&self, dict: Attr, name: &str, value: Option<Attr>) -> Attr {
        let others = self.entries(dict).iter().filter(|entry| &*entry.0 != name).cloned();
        self.dict(others.chain(value.map(|value| (name.into(), value))).collect())
    }

    /// The value of an integer attribute, if it fits.
    pub fn int(&self, attr: Attr) -> Option<i64> {
        match self.attr(attr) {
            AttrKind::Int { value, .. } => value.to_i64(),
            _ => None,
        }
    }

    /// The handle of an op name such as `arith.addi`.
    pub fn intern_name(&self, name: &str) -> OpName {
        let make = |name: &str| {
            let facts = self.dialects.facts(name);
            self.traits.fetch_or(facts.traits.bits(), Ordering::Relaxed);
            NameData { spelling: name.into(), facts, syntax: OnceLock::new() }
        };
        OpName(self.names.intern(name, |item, name| &*item.spelling == *name, make))
    }

    /// The op names that have a handle. The module has no op of any other name.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.names.items.iter().map(|(_, name)| &*name.spelling)
    }

    /// Whether the module may have an op with one of these traits.
    #[inline]
    pub(crate) fn may_have(&self, traits: Traits) -> bool {
        self.traits.load(Ordering::Relaxed) & traits.bits() != 0
    }

    /// The spelling of an op name.
    #[inline]
    pub fn name(&self, name: OpName) -> &str {
        &self.names.items[name.index()].spelling
    }

    /// What is known of the ops of this name.
    #[inline]
    pub fn facts(&self, name: OpName) -> &OpFacts {
        &self.names.items[name.index()].facts
    }

    /// The custom syntax of the ops of this name, if it is read and printed natively.
    #[inline]
    pub(super) fn syntax(&self, name: OpName) -> Option<&Syntax> {
        let NameData { spelling, facts, syntax } = &self.names.items[name.index()];
        syntax.get_or_init(|| Syntax::compile(self, spelling, facts)).as_ref()
    }
}
