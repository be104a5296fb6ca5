//! Applies the rules that name their ops: makes their new ops, and relates old results to new.

use smallvec::SmallVec;

use super::create::Description;
use super::frame::{Action, Frame, Match, View};
use super::search::Search;
use super::{Matcher, natives};
use crate::egraph::terms::{Cause, Id, Kind, OpaqueOp, Terms, Verdict};
use crate::ir::{OpName, Type};
use crate::pdl::bytecode::{Creation, Edit, Instr, Part, Reg, Replacement, ResultTypes, Script};
use crate::pdl::natives::{Origin, Value};

/// How many classes are looked at to guess what a term adds to the input.
const PRICED_CLASSES: usize = 32;

type Classes = SmallVec<[Id; 2]>;

/// A one-way step that waits for the other matches at its root.
struct Refinement {
    source: Id,
    target: Id,
    rule: u32,
}

/// The run of one script.
struct Editor<'e, 't> {
    matcher: &'e Matcher<'e>,
    terms: &'e mut Terms<'t>,
    script: &'e Script,
    exact: bool,
    /// Every op that it replaces is safe to run anywhere, so the rule says that its new ops are too.
    vouches: bool,
}

impl Matcher<'_> {
    /// Applies the matches in `frame` of rules that name their ops. `root` is the node at which they
    /// were found. Returns whether anything was news, and the first verdict on an op with effects.
    pub(super) fn edit(
        &self,
        terms: &mut Terms,
        frame: &mut Frame,
        root: Option<Id>,
    ) -> (bool, Option<(Verdict, Cause)>) {
        let (mut changed, mut verdict) = (false, None);
        let mut refinements = Vec::new();
        for at in 0..frame.matches.len() {
            let found = frame.matches[at];
            let Action::Run(script) = found.action else { continue };
            let script = &self.linked.program().scripts[script as usize];
            let mut run = |terms: &mut Terms| {
                let exact = !script.one_way && !found.trail.one_way;
                let mut editor = Editor { matcher: self, terms, script, exact, vouches: false };
                editor
                    .run(frame, found)
                    .is_some_and(|()| editor.relate(frame, &mut refinements, &mut verdict))
            };
            changed |= match root {
                Some(_) if !terms.has_room() => break,
                Some(root) => self.budget.spend(
                    terms,
                    &self.linked.rules().all()[script.rule as usize],
                    script.rule,
                    root,
                    run,
                ),
                None => run(terms),
            };
        }
        // The first step that is plainly cheaper replaces its source for good, so the best goes first.
        refinements.sort_by_cached_key(|step| added_cost(terms, step.target));
        for Refinement { source, target, rule } in refinements {
            changed |= terms.refine(source, target, Cause::Rule(rule));
        }
        (changed, verdict)
    }
}

/// About what computing `class` costs beyond what the input computes anyway.
fn added_cost(terms: &Terms, class: Id) -> u64 {
    let mut open: SmallVec<[Id; 8]> = SmallVec::from_slice(&[class]);
    let mut cost = 0;
    for _ in 0..PRICED_CLASSES {
        let Some(class) = open.pop().map(|class| terms.resolve(class)) else { break };
        if !terms.is_input(class) {
            cost += u64::from(terms.cost(terms.form_id(class)).unwrap_or(u32::MAX));
            open.extend_from_slice(terms.form(class).operands());
        }
    }
    cost
}

impl Editor<'_, '_> {
    fn ill_typed<T>(&self, reason: String) -> Option<T> {
        self.matcher.linked.note_ill_typed(self.script.rule, reason);
        None
    }

    fn run(&mut self, frame: &mut Frame, found: Match) -> Option<()> {
        let count = self.script.registers;
        frame.registers[..count].copy_from_slice(&frame.saved[found.start..found.start + count]);
        let floats = |replacement: &Replacement| {
            frame.view(replacement.op).class.is_some_and(|class| self.terms.floats(class))
        };
        self.vouches = self.script.replacements.iter().all(floats) && !found.trail.crossed;
        for edit in &self.script.edits {
            match edit {
                Edit::Do(Instr::Call(call)) => {
                    let call = &self.matcher.linked.program().calls[*call as usize];
                    let results = natives::call(self.terms, frame, call)?;
                    natives::store(frame, call.out, results, &mut |value| self.class_of(value))?;
                }
                &Edit::Do(instr) => {
                    if let Instr::Get { part: Part::Results, from, .. } = instr {
                        self.results(frame, from);
                    }
                    if Search::new(self.matcher, self.terms, frame).compute(instr).is_none() {
                        return self.ill_typed("it uses a result that an op does not have".into());
                    }
                }
                Edit::Join { lists, out } => {
                    let start = frame.lists.len();
                    lists.iter().for_each(|&list| {
                        frame.lists.extend_from_within(frame.list_in(list).range())
                    });
                    frame.registers[usize::from(*out)] = frame.list_since(start).into();
                }
                Edit::Create(creation) => self.create(frame, creation)?,
            }
        }
        Some(())
    }

    fn type_of(&self, class: Id) -> Type {
        self.terms.ty(self.terms.sort_of(class))
    }

    fn create(&mut self, frame: &mut Frame, creation: &Creation) -> Option<()> {
        let linked = self.matcher.linked;
        let text = |literal: u32| linked.program().literals[literal as usize].1.clone();
        let operand_types =
            |&list: &Reg| frame.classes_in(list).map(|class| self.type_of(class)).collect();
        let result_types = |&list: &Reg| frame.items(list).iter().map(|&ty| Type(ty)).collect();
        let description = Description {
            name: OpName(linked.handle(creation.name)),
            operands: creation.operands.iter().map(operand_types).collect(),
            attributes: creation
                .attributes
                .iter()
                .map(|&(name, reg)| (text(name), frame.attr(reg)))
                .collect(),
            results: match &creation.types {
                ResultTypes::Lists(lists) => Some(lists.iter().map(result_types).collect()),
                ResultTypes::Inferred => None,
            },
        };
        let operands: SmallVec<[Id; 4]> =
            creation.operands.iter().flat_map(|&list| frame.classes_in(list)).collect();
        let op = self.complete(description)?;
        let (name, properties, attributes) = (op.name, op.properties, op.attributes);
        let types = frame.list(op.results.iter().map(|ty| ty.0));
        let results = self.add(op, &operands);
        let (operands, results) =
            (frame.list_of_classes(operands), Some(frame.list_of_classes(results)));
        let view = View {
            name,
            properties,
            attributes,
            operands,
            types,
            class: None,
            through: None,
            results,
        };
        frame.set_view(creation.out, view);
        Some(())
    }

    fn add(&mut self, op: OpaqueOp, operands: &[Id]) -> Classes {
        let (results, exact) = self.terms.add_op(op, operands);
        self.exact &= exact;
        for &result in results.iter().filter(|_| self.vouches) {
            let form = self.terms.form(result);
            if let Kind::Result(_) = form.kind() {
                self.terms.vouch_for(form.operands()[0]);
            }
            self.terms.vouch_for(result);
        }
        results
    }

    fn complete(&self, description: Description) -> Option<OpaqueOp> {
        let mut completed = self.matcher.completed.borrow_mut();
        let op = completed.entry(description).or_insert_with_key(|description| {
            description
                .complete(self.terms.setting.cx)
                .map_or_else(|reason| self.ill_typed(reason), Some)
        });
        op.clone()
    }

    /// The class of a value that a native rewrite has given.
    fn class_of(&mut self, value: &Value) -> Option<Id> {
        let Origin::Made(op) = &value.origin else { return natives::matched_class(value) };
        let operands: Vec<Id> =
            op.operands.iter().map(|operand| self.class_of(operand)).collect::<Option<_>>()?;
        let description = Description {
            name: self.terms.setting.cx.intern_name(&op.name),
            operands: operands.iter().map(|&operand| [self.type_of(operand)][..].into()).collect(),
            attributes: op
                .attributes
                .iter()
                .map(|(name, value)| (name.as_str().into(), *value))
                .collect(),
            results: Some([op.types[..].into()].into_iter().collect()),
        };
        let op = self.complete(description)?;
        self.add(op, &operands).first().copied()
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
        let cx = self.terms.setting.cx;
        let show = |types: &mut dyn Iterator<Item = Type>| {
            types.map(|ty| cx.show_type(ty)).collect::<Vec<_>>().join(", ")
        };
        self.ill_typed(format!(
            "it replaces results of types ({}) by values of types ({})",
            show(&mut old()),
            show(&mut new())
        ))
    }

    /// Records the script's equalities, and hands on the rest. Returns whether any was news.
    fn relate(
        &mut self,
        frame: &Frame,
        refinements: &mut Vec<Refinement>,
        verdict: &mut Option<(Verdict, Cause)>,
    ) -> bool {
        let (script, mut changed) = (self.script, false);
        if script
            .replacements
            .iter()
            .any(|replacement| self.check_types(frame, replacement).is_none())
        {
            return false;
        }
        for replacement in &script.replacements {
            let targets = replacement.with.map(|with| frame.classes_in(with).collect::<Classes>());
            let Some(sources) = self.results(frame, replacement.op) else {
                verdict.get_or_insert((
                    targets.map_or(Verdict::Erase, Verdict::Replace),
                    Cause::Rule(script.rule),
                ));
                continue;
            };
            let drops = replacement.dropped.iter().any(|&list| !frame.items(list).is_empty());
            // An op without effects goes by itself once it is unused, so erasing one does nothing.
            for (source, target) in sources.into_iter().zip(targets.unwrap_or_default()) {
                if self.exact && !drops && !replacement.reaches_out {
                    changed |= self.terms.equate(source, target, Cause::Rule(script.rule));
                } else if !replacement.reaches_out || self.terms.has_leaves_within(target, source) {
                    refinements.push(Refinement { source, target, rule: script.rule });
                }
            }
        }
        changed
    }
}
