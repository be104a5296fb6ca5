//! Looks inside types and attributes: for symbol references, and to compare types.
//!
//! Aliases make terms a graph that can be deep and widely shared, so each walk here keeps its own
//! stack and visits a term once.

use ahash::{AHashMap, AHashSet};
use smallvec::SmallVec;

use super::aliases::Term;
use super::lexical::{Mention, mentions, push_symbol, respell};
use super::{Attr, AttrKind, Context, Text, Type, TypeKind};

/// Gives the path that takes the place of a symbol reference, or none to keep it.
pub type SymbolReplacer<'r> = dyn FnMut(&[Text]) -> Option<Vec<Text>> + 'r;

impl TypeKind {
    /// Calls `visit` on each term that this one is made of.
    fn parts(&self, visit: &mut dyn FnMut(Term)) {
        let (types, attrs): ([&[Type]; 2], _) = match self {
            Self::Complex(element) | Self::Vector { element, .. } => {
                ([std::slice::from_ref(element), &[]], [None; 2])
            }
            Self::Tuple(members) => ([members, &[]], [None; 2]),
            Self::Function { inputs, results } => ([inputs, results], [None; 2]),
            Self::Tensor { element, encoding, .. } => {
                ([std::slice::from_ref(element), &[]], [*encoding, None])
            }
            Self::MemRef { element, layout, space, .. } => {
                ([std::slice::from_ref(element), &[]], [*layout, *space])
            }
            _ => return,
        };
        types.into_iter().flatten().for_each(|&ty| visit(Term::Type(ty)));
        attrs.into_iter().flatten().for_each(|attr| visit(Term::Attr(attr)));
    }
}

impl AttrKind {
    /// Calls `visit` on each term that this one is made of and that can hold a symbol.
    fn parts(&self, visit: &mut dyn FnMut(Term)) {
        match self {
            Self::Int { .. } | Self::Float { .. } => {}
            Self::Type(ty) => visit(Term::Type(*ty)),
            Self::Array(items) => items.iter().for_each(|&item| visit(Term::Attr(item))),
            Self::Dict(entries) => entries.iter().for_each(|entry| visit(Term::Attr(entry.1))),
            _ => self.ty().into_iter().for_each(|ty| visit(Term::Type(ty))),
        }
    }
}

/// The names at `ranges` of `text`, spelled as the names of a symbol reference are.
fn path_in(text: &str, ranges: Vec<std::ops::Range<usize>>) -> Vec<Text> {
    let name = |name: &str| Text::from(&*respell(name).unwrap_or(name.into()));
    ranges.into_iter().map(|range| name(&text[range])).collect()
}

impl Context {
    /// Calls `found` with the path of each symbol reference in `attr`, dialect text included.
    pub fn symbol_refs(&self, attr: Attr, found: &mut dyn FnMut(&[Text])) {
        self.walk_terms(Term::Attr(attr), &mut |term| self.own_symbols(term, found));
    }

    /// As [`Self::symbol_refs`], for a type.
    pub fn symbol_refs_in_type(&self, ty: Type, found: &mut dyn FnMut(&[Text])) {
        self.walk_terms(Term::Type(ty), &mut |term| self.own_symbols(term, found));
    }

    /// `attr` with its symbol references replaced, in dialect text too.
    pub fn replace_symbols(&self, attr: Attr, replace: &mut SymbolReplacer) -> Attr {
        self.replacements(Term::Attr(attr), replace).attr(attr)
    }

    /// As [`Self::replace_symbols`], for a type.
    pub fn replace_symbols_in_type(&self, ty: Type, replace: &mut SymbolReplacer) -> Type {
        self.replacements(Term::Type(ty), replace).ty(ty)
    }

    /// The text of a term that satura does not interpret.
    fn uninterpreted(&self, term: Term) -> Option<&Text> {
        match term {
            Term::Type(ty) => match self.ty(ty) {
                TypeKind::Dialect(text) => Some(text),
                _ => None,
            },
            Term::Attr(attr) => match self.attr(attr) {
                AttrKind::Other { text, .. } => Some(text),
                _ => None,
            },
        }
    }

    fn alias_term(&self, name: &str) -> Option<Term> {
        Some(self.aliases()?.get(name)?.term)
    }

    /// Calls `visit` once on each term that `root` reaches, after the parts of that term.
    fn walk_terms(&self, root: Term, visit: &mut dyn FnMut(Term)) {
        let mut seen = AHashSet::new();
        let mut stack = SmallVec::<[(Term, bool); 16]>::from_slice(&[(root, false)]);
        while let Some((term, entered)) = stack.pop() {
            if entered {
                visit(term);
            } else if seen.insert(term) {
                stack.push((term, true));
                let first = stack.len();
                let mut push = |part| stack.push((part, false));
                match term {
                    Term::Type(ty) => self.ty(ty).parts(&mut push),
                    Term::Attr(attr) => self.attr(attr).parts(&mut push),
                }
                let text = self.uninterpreted(term).map_or("", |text| text);
                mentions(text).filter_map(|it| self.alias_term(&text[it.0])).for_each(push);
                stack[first..].reverse();
            }
        }
    }

    fn own_symbols(&self, term: Term, found: &mut dyn FnMut(&[Text])) {
        if let Term::Attr(attr) = term
            && let AttrKind::SymbolRef(path) = self.attr(attr)
        {
            return found(path);
        }
        let text = self.uninterpreted(term).map_or("", |text| text);
        for (_, mention) in mentions(text) {
            if let Mention::Symbol(ranges) = mention {
                found(&path_in(text, ranges));
            }
        }
    }

    fn replacements(&self, root: Term, replace: &mut SymbolReplacer) -> Replacements {
        let mut done = Replacements::default();
        self.walk_terms(root, &mut |term| {
            let text =
                self.uninterpreted(term).and_then(|it| self.replace_in_text(it, &done, replace));
            let new = match term {
                Term::Type(ty) => Term::Type(self.intern_type(done.type_kind(self.ty(ty), text))),
                Term::Attr(attr) => {
                    Term::Attr(self.intern_attr(done.attr_kind(self.attr(attr), text, replace)))
                }
            };
            if new != term {
                done.0.insert(term, new);
            }
        });
        done
    }

    /// `text` with its symbols replaced and its changed aliases spelled out; none if it has neither.
    fn replace_in_text(
        &self,
        text: &str,
        done: &Replacements,
        replace: &mut SymbolReplacer,
    ) -> Option<Text> {
        let (mut new, mut copied) = (String::new(), 0);
        for (range, mention) in mentions(text) {
            let spelling = match mention {
                Mention::Alias => {
                    match self.alias_term(&text[range.clone()]).and_then(|old| done.0.get(&old)) {
                        Some(&Term::Type(ty)) => self.show_type(ty),
                        Some(&Term::Attr(attr)) => self.show_attr(attr),
                        None => continue,
                    }
                }
                Mention::Symbol(ranges) => match replace(&path_in(text, ranges)) {
                    Some(path) => {
                        let mut spelling = String::new();
                        push_symbol(&mut spelling, &path);
                        spelling
                    }
                    None => continue,
                },
            };
            new.extend([&text[copied..range.start], &spelling]);
            copied = range.end;
        }
        (copied > 0).then(|| (new + &text[copied..]).into())
    }

    /// Whether MLIR may take `a` and `b` for one type. It can where they differ only in text that
    /// satura does not interpret, as `!llvm.ptr` and `!llvm.ptr<0>` do.
    pub fn may_be_same_type(&self, a: Type, b: Type) -> bool {
        if a == b {
            return true;
        }
        let mut seen = AHashSet::new();
        let mut pairs = vec![(Term::Type(a), Term::Type(b))];
        while let Some(pair) = pairs.pop() {
            if pair.0 == pair.1 || !seen.insert(pair) {
                continue;
            }
            let (mut left, mut right) = (Vec::new(), Vec::new());
            match pair {
                (Term::Type(a), Term::Type(b)) if same_outline(self.ty(a), self.ty(b)) => {
                    self.ty(a).parts(&mut |part| left.push(part));
                    self.ty(b).parts(&mut |part| right.push(part));
                }
                (Term::Attr(a), Term::Attr(b)) if self.is_loose(a) && self.is_loose(b) => {}
                _ => return false,
            }
            if left.len() != right.len() {
                // One has an attribute that may spell the default.
                let extra = left.iter().chain(&right);
                let mut attrs = extra.filter(|part| matches!(part, Term::Attr(_)));
                if !attrs.any(|part| matches!(part, &Term::Attr(attr) if self.is_loose(attr))) {
                    return false;
                }
                left.truncate(1);
            }
            pairs.extend(left.into_iter().zip(right));
        }
        true
    }

    /// Whether another spelling of `attr` can have another handle.
    fn is_loose(&self, attr: Attr) -> bool {
        match self.attr(attr) {
            AttrKind::Other { text, .. } => !text.starts_with("strided<"),
            AttrKind::Array(_) | AttrKind::Dict(_) | AttrKind::Type(_) => true,
            AttrKind::Splat { .. } | AttrKind::Dense { .. } => true,
            _ => false,
        }
    }
}

/// Whether two types agree in all but their parts.
fn same_outline(a: &TypeKind, b: &TypeKind) -> bool {
    use TypeKind::{Complex, Dialect, Function, MemRef, Tensor, Tuple, Vector};
    fn dialect(text: &str) -> Option<&str> {
        text.split(['.', '<']).next()
    }
    match (a, b) {
        (Dialect(a), Dialect(b)) => dialect(a) == dialect(b),
        (Complex(_), Complex(_)) => true,
        (Tuple(a), Tuple(b)) => a.len() == b.len(),
        (Function { inputs: a, results: x }, Function { inputs: b, results: y }) => {
            a.len() == b.len() && x.len() == y.len()
        }
        (Vector { shape: a, scalable: x, .. }, Vector { shape: b, scalable: y, .. }) => {
            a == b && x == y
        }
        (Tensor { shape: a, .. }, Tensor { shape: b, .. })
        | (MemRef { shape: a, .. }, MemRef { shape: b, .. }) => a == b,
        _ => false,
    }
}

/// The terms that have changed.
#[derive(Default)]
struct Replacements(AHashMap<Term, Term>);

impl Replacements {
    fn ty(&self, old: Type) -> Type {
        if let Some(&Term::Type(new)) = self.0.get(&Term::Type(old)) { new } else { old }
    }

    fn attr(&self, old: Attr) -> Attr {
        if let Some(&Term::Attr(new)) = self.0.get(&Term::Attr(old)) { new } else { old }
    }

    /// `kind` over the new parts, with `text` if that changed.
    fn type_kind(&self, kind: &TypeKind, text: Option<Text>) -> TypeKind {
        let mut kind = kind.clone();
        let ty = |ty: &mut Type| *ty = self.ty(*ty);
        let attr = |attr: &mut Attr| *attr = self.attr(*attr);
        match &mut kind {
            TypeKind::Complex(element) | TypeKind::Vector { element, .. } => ty(element),
            TypeKind::Tuple(members) => members.iter_mut().for_each(ty),
            TypeKind::Function { inputs, results } => inputs.iter_mut().chain(results).for_each(ty),
            TypeKind::Tensor { element, encoding, .. } => {
                ty(element);
                encoding.iter_mut().for_each(attr);
            }
            TypeKind::MemRef { element, layout, space, .. } => {
                ty(element);
                layout.iter_mut().chain(space).for_each(attr);
            }
            TypeKind::Dialect(old) => *old = text.unwrap_or_else(|| old.clone()),
            _ => {}
        }
        kind
    }

    fn attr_kind(
        &self,
        kind: &AttrKind,
        text: Option<Text>,
        replace: &mut SymbolReplacer,
    ) -> AttrKind {
        let mut kind = kind.clone();
        let new_type = |ty: &mut Type| *ty = self.ty(*ty);
        match &mut kind {
            AttrKind::Type(ty) | AttrKind::Splat { ty, .. } | AttrKind::Dense { ty, .. } => {
                new_type(ty)
            }
            AttrKind::String { ty, .. } => ty.iter_mut().for_each(new_type),
            AttrKind::Array(items) => items.iter_mut().for_each(|item| *item = self.attr(*item)),
            AttrKind::Dict(entries) => entries.iter_mut().for_each(|it| it.1 = self.attr(it.1)),
            AttrKind::SymbolRef(path) => {
                if let Some(new) = replace(path) {
                    *path = new.into();
                }
            }
            AttrKind::Other { text: old, ty } => {
                *old = text.unwrap_or_else(|| old.clone());
                ty.iter_mut().for_each(new_type);
            }
            _ => {}
        }
        kind
    }
}
