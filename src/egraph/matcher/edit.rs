//! Applies the rules that name their ops: makes their new ops, and relates old results to new.

use smallvec::SmallVec;

use super::apply::Applier;
use super::create::Description;
use super::frame::{Frame, List, View};
use super::natives;
use super::parts::body_attribute;
use super::search::Search;
use crate::egraph::terms::{Id, OpForm, OpaqueId, Verdict};
use crate::ir::{OpName, Type};
use crate::pdl::bytecode::{
    Creation, Edit, Instr, LiteralId, Reg, Replacement, ResultTypes, Script,
};
use crate::pdl::natives::{Origin, Value, bodies};

type Classes = SmallVec<[Id; 2]>;

impl Applier<'_, '_> {
    pub fn ill_typed<T>(&self, reason: String) -> Option<T> {
        self.matcher.linked.note_ill_typed(self.matcher.rule_of(self.found.action), reason);
        None
    }

    /// Runs a script. If its root has effects, returns what becomes of that.
    pub fn edit(&mut self, frame: &mut Frame, script: &Script) -> Option<Verdict> {
        let (start, count) = (self.found.start, script.registers);
        frame.registers[..count].copy_from_slice(&frame.saved[start..start + count]);
        let is_term = |replacement: &Replacement| frame.view(replacement.op).class.is_some();
        self.vouches = !self.found.trail.is_guarded && script.replacements.iter().all(is_term);
        let in_use = (frame.lists.len(), frame.views.len());
        let verdict = self.run(frame, script).and_then(|()| self.replace(frame, script));
        frame.lists.truncate(in_use.0);
        frame.views.truncate(in_use.1);
        verdict
    }

    fn run(&mut self, frame: &mut Frame, script: &Script) -> Option<()> {
        for edit in &script.edits {
            match edit {
                Edit::Do(Instr::Call(call)) => {
                    let call = &self.matcher.linked.program().calls[*call as usize];
                    let results = natives::call(self.terms, frame, call)?;
                    natives::store(frame, call.out, results, &mut |value| self.class_of(value))?;
                }
                &Edit::Do(instr) => {
                    let compute = |this: &Self, frame: &mut Frame| {
                        Search::exploring(this.matcher, this.terms, frame).compute(instr)
                    };
                    if compute(self, frame).is_some() {
                        continue;
                    }
                    // The graph may lack one of several results.
                    for &op in &script.matched {
                        self.results(frame, op);
                    }
                    if compute(self, frame).is_none() {
                        return self.ill_typed("it uses a result that an op does not have".into());
                    }
                }
                Edit::Join { lists, out } => {
                    let start = frame.lists.len();
                    for &list in lists {
                        frame.lists.extend_from_within(frame.list_in(list).range());
                    }
                    frame.registers[usize::from(*out)] = frame.list_since(start).into();
                }
                Edit::Create(creation) => self.create(frame, script, creation)?,
            }
        }
        Some(())
    }

    fn type_of(&self, class: Id) -> Type {
        self.terms.ty(self.terms.sort_of(class))
    }

    fn literal(&self, literal: LiteralId) -> &crate::ir::Text {
        &self.matcher.linked.program().literals[literal as usize].1
    }

    /// The matched op whose regions a new one gets, and the attribute that names it, if one does.
    fn donor(
        &self,
        frame: &Frame,
        script: &Script,
        creation: &Creation,
    ) -> Option<(View, Option<Reg>)> {
        let has_bodies = |view: &View| view.op.is_some_and(|op| self.terms.op(op).bodies.is_some());
        let mut matched = script.matched.iter().map(|&reg| frame.view(reg)).filter(has_bodies);
        let mut attributes = creation.attributes.iter();
        match attributes.find(|entry| &**self.literal(entry.0) == bodies::ATTRIBUTE) {
            Some(&(_, reg)) => {
                let is_named =
                    |view: &View| body_attribute(self.terms, frame, *view) == Some(frame.attr(reg));
                Some((matched.find(is_named)?, Some(reg)))
            }
            None => {
                let name = OpName(self.matcher.linked.handle(creation.name));
                Some((matched.find(|view| view.name == name)?, None))
            }
        }
    }

    fn create(&mut self, frame: &mut Frame, script: &Script, creation: &Creation) -> Option<()> {
        let donor = self.terms.has_bodies().then(|| self.donor(frame, script, creation)).flatten();
        let op = self.op_for(frame, creation, donor)?;
        let captures = donor.map_or(List::default(), |donor| donor.0.captures);

        let start = frame.lists.len();
        for &list in &creation.operands {
            frame.lists.extend_from_within(frame.list_in(list).range());
        }
        let operands = frame.list_since(start);
        frame.lists.extend_from_within(captures.range());
        let children: SmallVec<[Id; 4]> = frame.lists[start..].iter().map(|&it| Id(it)).collect();
        let results = self.add_op(op, &children)?;
        let known = self.terms.op(op);
        let view = View {
            name: known.name,
            properties: known.properties,
            attributes: known.attributes,
            operands,
            types: frame.list(known.results.iter().map(|ty| ty.0)),
            captures,
            op: Some(op),
            class: None,
            through: None,
            results: Some(frame.list_of_classes(results)),
        };
        frame.set_view(creation.out, view);
        Some(())
    }

    /// The op that a rule describes, unless that is not valid.
    fn op_for(
        &mut self,
        frame: &Frame,
        creation: &Creation,
        donor: Option<(View, Option<Reg>)>,
    ) -> Option<OpaqueId> {
        const SEPARATOR: u32 = u32::MAX;
        let donor_op = donor.and_then(|donor| donor.0.op);
        let attributes =
            creation.attributes.iter().filter(|entry| Some(entry.1) != donor.and_then(|it| it.1));
        let mut key = SmallVec::<[u32; 16]>::new();
        let rule = self.matcher.rule_of(self.found.action);
        key.extend_from_slice(&[rule, creation.out.into(), donor_op.map_or(SEPARATOR, |op| op.0)]);
        for &list in &creation.operands {
            frame.classes_in(list).for_each(|class| key.push(self.terms.sort_of(class).0));
            key.push(SEPARATOR);
        }
        attributes.clone().for_each(|entry| key.push(frame.attr(entry.1).0));
        if let ResultTypes::Lists(lists) = &creation.types {
            for &list in lists {
                frame.items(list).iter().for_each(|&ty| key.push(ty));
                key.push(SEPARATOR);
            }
        }
        if let Some(&known) = self.matcher.built.borrow().get(&key[..]) {
            return known;
        }
        let operand_types =
            |&list: &Reg| frame.classes_in(list).map(|class| self.type_of(class)).collect();
        let result_types = |&list: &Reg| frame.items(list).iter().map(|&ty| Type(ty)).collect();
        let description = Description {
            name: OpName(self.matcher.linked.handle(creation.name)),
            operands: creation.operands.iter().map(operand_types).collect(),
            attributes: attributes
                .map(|it| (self.literal(it.0).clone(), frame.attr(it.1)))
                .collect(),
            results: match &creation.types {
                ResultTypes::Lists(lists) => Some(lists.iter().map(result_types).collect()),
                ResultTypes::Inferred => None,
            },
            donor: donor_op.map(|op| self.terms.op(op).clone()),
        };
        let op = self.complete(&description);
        self.matcher.built.borrow_mut().insert(key[..].into(), op);
        op
    }

    pub fn complete(&mut self, description: &Description) -> Option<OpaqueId> {
        match description.complete(self.terms.setting.cx) {
            Ok(op) => Some(self.terms.intern_op(op)),
            Err(reason) => self.ill_typed(reason),
        }
    }

    /// The classes of the results of a new op.
    #[inline]
    pub fn add_op(&mut self, op: OpaqueId, operands: &[Id]) -> Option<Classes> {
        let node = match self.terms.op_form(op) {
            OpForm::Opaque if operands.len() <= 2 => self.terms.opaque_node(op, operands),
            _ => {
                self.is_exact &=
                    operands.iter().all(|&operand| self.terms.resolve_exactly(operand).1);
                self.terms.op_node(op, operands)
            }
        };
        let whole = self.add(node)?;
        match self.terms.op(op).results.len() {
            1 => Some(Classes::from_buf_and_len([whole; 2], 1)),
            count => (0..count)
                .map(|at| {
                    let node = self.terms.result_node(whole, at, self.terms.op(op).results[at]);
                    self.add(node)
                })
                .collect(),
        }
    }

    /// The class of a value that a native rewrite has given.
    fn class_of(&mut self, value: &Value) -> Option<Id> {
        let Origin::Made(op) = &value.origin else { return natives::matched_class(value) };
        let operands: Vec<Id> =
            op.operands.iter().map(|operand| self.class_of(operand)).collect::<Option<_>>()?;
        let attributes = op.attributes.iter().map(|(name, value)| (name.as_str().into(), *value));
        let description = Description {
            name: self.terms.setting.cx.intern_name(&op.name),
            operands: operands.iter().map(|&operand| [self.type_of(operand)][..].into()).collect(),
            attributes: attributes.collect(),
            results: Some([op.types[..].into()].into_iter().collect()),
            donor: None,
        };
        let op = self.complete(&description)?;
        self.add_op(op, &operands)?.first().copied()
    }

    /// The classes of an op's results, which are added if it has several; none if it has effects.
    fn results(&mut self, frame: &Frame, op: Reg) -> Option<Classes> {
        let view = frame.view(op);
        let class = view.class?;
        let result = |(index, &ty): (usize, &u32)| match view.through {
            _ if view.types.len() == 1 => class,
            Some((followed, class)) if followed as usize == index => class,
            _ => {
                let node = self.terms.result_node(class, index, Type(ty));
                let added = self.terms.add(node);
                self.terms.lookup(node).unwrap_or(added)
            }
        };
        Some(frame.lists[view.types.range()].iter().enumerate().map(result).collect())
    }

    /// Whether a replacement has the types of the op's results.
    fn check_types(&self, frame: &Frame, replacement: &Replacement) -> Option<()> {
        let Some(with) = replacement.with else { return Some(()) };
        let old =
            || frame.lists[frame.view(replacement.op).types.range()].iter().map(|&ty| Type(ty));
        let new = || frame.classes_in(with).map(|class| self.type_of(class));
        if old().eq(new()) {
            return Some(());
        }
        self.wrong_types(&mut old(), &mut new())
    }

    pub fn wrong_types(
        &self,
        old: &mut dyn Iterator<Item = Type>,
        new: &mut dyn Iterator<Item = Type>,
    ) -> Option<()> {
        let cx = self.terms.setting.cx;
        let show = |types: &mut dyn Iterator<Item = Type>| {
            types.map(|ty| cx.show_type(ty)).collect::<Vec<_>>().join(", ")
        };
        self.ill_typed(format!(
            "it replaces results of types ({}) by values of types ({})",
            show(old),
            show(new)
        ))
    }

    /// Relates the results of each replaced op to their new values.
    fn replace(&mut self, frame: &Frame, script: &Script) -> Option<Verdict> {
        script.replacements.iter().try_for_each(|it| self.check_types(frame, it))?;
        let mut verdict = None;
        for replacement in &script.replacements {
            let targets = replacement.with.map(|with| frame.classes_in(with));
            let Some(sources) = self.results(frame, replacement.op) else {
                verdict = Some(targets.map_or(Verdict::Erase, |it| Verdict::Replace(it.collect())));
                continue;
            };
            let drops = replacement.dropped.iter().any(|&list| !frame.items(list).is_empty());
            let is_exact = self.is_exact && !script.one_way && !drops && !replacement.reaches_out;
            // An op without effects goes by itself once it is unused, so erasing one does nothing.
            for (source, target) in sources.into_iter().zip(targets.into_iter().flatten()) {
                if !replacement.reaches_out || self.terms.has_leaves_within(target, source) {
                    self.relate(frame, source, target, is_exact);
                }
            }
        }
        verdict
    }
}
