//! Draws a graph: blocks as tables joined by control edges, and classes as clusters of nodes.
//!
//! Arrows lead from a value to what uses it. Constants and leaves are only named.

use std::collections::BTreeSet;

use dot_generator::{attr, edge, id, node};
use dot_structures::{
    Attribute, Edge, EdgeTy, Graph, GraphAttributes, Id, Node, NodeId, Stmt, Subgraph, Vertex,
};

use super::View;
use super::render::{escape, render};
use crate::dialect::Selector;
use crate::egraph::selector;
use crate::egraph::skeleton::{Blk, Exit, Skeleton, Val};
use crate::egraph::terms::{Cause, Id as Class, StepKind};
use crate::ir::Entity;

const MAX_FORMS: usize = 8;
const MAX_BLOCKS: usize = 80;
const MAX_ROWS: usize = 40;

const CHOSEN: &str = "#b7e4b0";
const BLOCK: &str = "#dbe9fb";
const CLASS: &str = "#fdf6e3";
const CONTROL: &str = "#1f5fbf";
const ONE_WAY: &str = "#c0392b";
const GREY: &str = "#909090";

fn label(html: &str) -> Attribute {
    Attribute(id!("label"), Id::Html(format!("<{html}>")))
}

fn quoted(key: &str, value: &str) -> Attribute {
    attr!(key, esc value)
}

fn at(node: String) -> NodeId {
    NodeId(Id::Plain(node), None)
}

fn arrow(from: NodeId, to: NodeId, attributes: Vec<Attribute>) -> Stmt {
    Stmt::Edge(edge!(from => to, attributes))
}

fn table(rows: &str, style: &str) -> String {
    format!(
        "<table border=\"1\" cellborder=\"0\" cellspacing=\"0\" cellpadding=\"3\" {style}>{rows}</table>"
    )
}

struct Picture<'p, 'v, 'a> {
    view: &'p View<'v, 'a>,
    classes: BTreeSet<Class>,
    blocks: BTreeSet<Blk>,
    statements: Vec<Stmt>,
}

impl View<'_, '_> {
    /// The graph in Graphviz's language; `None` if it has no value of the name to centre on.
    pub fn dot(&self) -> Option<String> {
        let (classes, classes_left_out) = self.shown()?;
        let (graph, skeleton) = (self.graph, &self.graph.skeleton);
        let is_near = |&block: &Blk| {
            let results = skeleton.pinned(block).flat_map(|instr| skeleton.instrs[instr].results());
            let mut vals = skeleton
                .uses(block)
                .chain(results)
                .chain(skeleton.blocks[block].args.iter().copied());
            self.legend.around.is_none()
                || vals
                    .any(|val| graph.known_class(val).is_some_and(|class| classes.contains(&class)))
        };
        // A block that was joined to another has given up its edges and its terminator.
        let is_own = |&block: &Blk| {
            skeleton.blocks[block]
                .terminator
                .is_none_or(|instr| skeleton.instrs[instr].block == block)
        };
        let all: Vec<Blk> = skeleton.blocks.keys().filter(is_own).collect();
        let blocks: BTreeSet<Blk> = all.iter().copied().filter(is_near).take(MAX_BLOCKS).collect();

        let mut title = format!("<b>{}</b>", escape(self.legend.title));
        if classes_left_out > 0 || blocks.len() < all.len() {
            title += &format!(
                "<br/>left out: {classes_left_out} classes and {} blocks",
                all.len() - blocks.len()
            );
        }
        let font = || quoted("fontname", "Helvetica");
        let statements = vec![
            Stmt::GAttribute(GraphAttributes::Graph(vec![
                label(&format!("{title}<br/> ")),
                attr!("labelloc", "t"),
                attr!("compound", "true"),
                attr!("ranksep", "0.4"),
                font(),
            ])),
            Stmt::GAttribute(GraphAttributes::Node(vec![
                attr!("shape", "plain"),
                attr!("fontsize", "11"),
                font(),
            ])),
            Stmt::GAttribute(GraphAttributes::Edge(vec![
                quoted("color", GREY),
                attr!("arrowsize", "0.6"),
                attr!("fontsize", "9"),
                font(),
            ])),
            legend(),
        ];
        let mut picture = Picture { view: self, classes, blocks, statements };
        picture.blocks.clone().into_iter().for_each(|block| picture.draw_block(block));
        picture.classes.clone().into_iter().for_each(|class| picture.draw_class(class));
        Some(render(&Graph::DiGraph {
            id: id!("egraph"),
            strict: false,
            stmts: picture.statements,
        }))
    }
}

fn legend() -> Stmt {
    let row = |cell: &str, text: &str| format!("<tr><td align=\"left\" {cell}>{text}</td></tr>");
    let tinted =
        |colour: &str, text: &str| row("", &format!("<font color=\"{colour}\">{text}</font>"));
    let rows = [
        row(&format!("bgcolor=\"{BLOCK}\""), "block: its effects, in order"),
        row(&format!("bgcolor=\"{CLASS}\""), "class: equal forms of one value"),
        row(&format!("bgcolor=\"{CHOSEN}\""), "the form that was chosen"),
        tinted(CONTROL, "<b>→ control</b>"),
        tinted(GREY, "→ value to its use"),
        tinted(ONE_WAY, "- - one-way step, and its rule"),
        tinted(GREY, "grey: dead, merged or replaced"),
    ];
    Stmt::Node(node!(
        "legend",
        vec![label(&table(&rows.concat(), &format!("color=\"{GREY}\""))), attr!("fontsize", "9")]
    ))
}

impl Picture<'_, '_, '_> {
    /// The node and the cluster that a class is drawn as. A leaf or a constant is only named.
    fn place_of(&self, class: Class) -> Option<(NodeId, String)> {
        let terms = &self.view.graph.terms;
        let is_drawn = self.classes.contains(&class) && !terms.is_leaf(class);
        is_drawn.then(|| (at(format!("n{}", terms.form_id(class))), format!("cluster_{class}")))
    }

    fn draw_uses(&mut self, classes: BTreeSet<Class>, user: &str) {
        for class in classes {
            if let Some((from, cluster)) = self.place_of(class) {
                self.statements.push(arrow(
                    from,
                    at(user.to_owned()),
                    vec![attr!("ltail", cluster)],
                ));
            }
        }
    }

    fn header(&self, block: Blk) -> String {
        let (view, skeleton) = (self.view, &self.view.graph.skeleton);
        let data = &skeleton.blocks[block];
        let argument = |&val: &Val| {
            let name = (view.legend.value_name)(val).unwrap_or_else(|| view.value_label(val));
            let known = view
                .graph
                .known_class(val)
                .map(|class| (view.type_label(class), view.facts_lines(class)));
            let (ty, facts) = known.unwrap_or_default();
            let facts =
                if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) };
            format!("{name}{}{ty}{facts}", if ty.is_empty() { "" } else { ": " })
        };
        let arguments: Vec<String> = data.args.iter().take(MAX_FORMS).map(argument).collect();
        let more = if data.args.len() > MAX_FORMS { ", …" } else { "" };
        let arguments = if arguments.is_empty() {
            String::new()
        } else {
            format!("({}{more})", arguments.join(", "))
        };
        let note = match data.part_of.map(|construct| &skeleton.constructs[construct]) {
            _ if data.is_removed => self.fate(block),
            Some(construct) => {
                let side = if construct.after == block { "after" } else { "in" };
                format!("{side} {}", view.op_label(skeleton.instrs[construct.enter].op))
            }
            None => String::new(),
        };
        let name =
            if block == Skeleton::ENTRY { "entry".to_owned() } else { view.block_name(block) };
        let note = if note.is_empty() { note } else { format!(" <i>{}</i>", escape(&note)) };
        format!("<b>{}</b>{note}", escape(&(name + &arguments)))
    }

    fn fate(&self, block: Blk) -> String {
        let graph = self.view.graph;
        let terminator = graph.skeleton.blocks[block].terminator;
        let last =
            graph.events.iter().rfind(|event| event.instr.is_some() && event.instr == terminator);
        let is_merged = last.is_some_and(
            |event| matches!(event.rule, Cause::Engine(name) if name.starts_with("merge")),
        );
        if is_merged { "merged" } else { "dead" }.to_owned()
    }

    fn draw_block(&mut self, block: Blk) {
        let (view, skeleton) = (self.view, &self.view.graph.skeleton);
        let (data, name) = (&skeleton.blocks[block], format!("b{}", block.index()));
        let header = self.header(block);
        if data.is_removed {
            let rows = format!("<tr><td><font color=\"{GREY}\">{header}</font></td></tr>");
            let html = table(&rows, &format!("color=\"{GREY}\" style=\"dashed\""));
            return self.statements.push(Stmt::Node(node!(name, vec![label(&html)])));
        }
        let pinned: Vec<_> = skeleton.pinned(block).collect();
        let mut lines: Vec<String> =
            pinned.iter().take(MAX_ROWS).map(|&instr| view.instr_label(instr)).collect();
        lines.extend(
            (pinned.len() > MAX_ROWS).then(|| format!("… {} more", pinned.len() - MAX_ROWS)),
        );
        lines.extend(match (data.exit, data.terminator) {
            (Exit::None, _) => None,
            (Exit::Jump | Exit::Fall, _) | (_, None) => Some("jump".to_owned()),
            (_, Some(instr)) => Some(view.instr_label(instr)),
        });
        let mut rows = format!("<tr><td align=\"left\" bgcolor=\"{BLOCK}\">{header}</td></tr>");
        rows.extend(
            lines.iter().map(|line| format!("<tr><td align=\"left\">{}</td></tr>", escape(line))),
        );
        self.draw_uses(
            skeleton.uses(block).filter_map(|val| view.graph.known_class(val)).collect(),
            &name,
        );
        let html = table(&rows, &format!("color=\"{CONTROL}\""));
        self.statements.push(Stmt::Node(node!(name, vec![label(&html)])));
        self.draw_edges(block);
    }

    fn draw_edges(&mut self, block: Blk) {
        let (view, graph) = (self.view, self.view.graph);
        for (index, edge) in graph.skeleton.blocks[block].edges.iter().enumerate().take(MAX_ROWS) {
            let when = match selector(graph, block) {
                Some(Selector::Condition) => (index == 0).to_string(),
                Some(Selector::Cases { cases, .. }) => {
                    let case = cases.iter().find(|case| case.1 as usize == index);
                    case.map_or("default".to_owned(), |case| case.0.to_bigint(true).to_string())
                }
                _ => String::new(),
            };
            let passed = if edge.args.is_empty() {
                String::new()
            } else {
                format!("({})", view.list(edge.args.iter().copied()))
            };
            let text = escape(&format!(" {when} {passed}"));
            let style = vec![
                label(&text),
                quoted("color", CONTROL),
                quoted("fontcolor", CONTROL),
                attr!("penwidth", "2"),
                attr!("weight", "4"),
            ];
            if self.blocks.contains(&edge.to) {
                let [from, to] = [block, edge.to].map(|block| at(format!("b{}", block.index())));
                self.statements.push(arrow(from, to, style));
            }
        }
    }

    fn draw_class(&mut self, class: Class) {
        let (view, terms) = (self.view, &self.view.graph.terms);
        if terms.is_leaf(class) {
            return;
        }
        let (chosen, target) = ((view.legend.chosen)(class), terms.resolve(class));
        let mut labels = BTreeSet::new();
        let is_new = |id: &Class| labels.insert(view.node_label(terms.node(*id), class));
        let ids = std::iter::once(terms.form_id(class)).chain(chosen).chain(terms.members(class));
        let forms: Vec<Class> = ids.filter(is_new).collect();
        let mut lines = vec![format!("{} : {}", view.class_name(class), view.type_label(class))];
        if target == class {
            lines.extend(view.facts_lines(class));
        } else if self.place_of(target).is_none() {
            lines.push(format!(
                "now {}, by {}",
                view.class_name(target),
                self.rule_between(class, target)
            ));
        }
        lines.extend(
            (forms.len() > MAX_FORMS).then(|| format!("{} more forms", forms.len() - MAX_FORMS)),
        );
        let text: Vec<String> = lines.iter().map(|line| escape(line)).collect();
        let ink = if target == class { "black" } else { GREY };
        let mut stmts = vec![Stmt::GAttribute(GraphAttributes::Graph(vec![
            label(&text.join("<br/>")),
            quoted("style", "rounded,filled"),
            quoted("fillcolor", if target == class { CLASS } else { "#f2f2f2" }),
            quoted("color", GREY),
            quoted("fontcolor", ink),
            attr!("fontsize", "10"),
            attr!("labelloc", "b"),
        ]))];
        let chosen_label = chosen.map(|id| view.node_label(terms.node(id), class));
        for &id in forms.iter().take(MAX_FORMS) {
            let (node, name) = (terms.node(id), format!("n{id}"));
            let text = view.node_label(node, class);
            let fill = if chosen_label.as_ref() == Some(&text) { CHOSEN } else { "white" };
            let style = vec![
                label(&escape(&text)),
                attr!("shape", "box"),
                attr!("height", "0.25"),
                attr!("style", "filled"),
                quoted("fillcolor", fill),
                quoted("color", ink),
                quoted("fontcolor", ink),
            ];
            stmts.push(Stmt::Node(node!(name, style)));
            let operands = terms.all_operands(node).into_iter().map(|child| terms.resolve(child));
            self.draw_uses(operands.filter(|&child| child != class).collect(), &name);
        }
        self.statements
            .push(Stmt::Subgraph(Subgraph { id: Id::Plain(format!("cluster_{class}")), stmts }));
        let targets: BTreeSet<Class> =
            terms.refinements(class).map(|id| terms.find(id)).chain([target]).collect();
        targets.into_iter().filter(|&to| to != class).for_each(|to| self.draw_step(class, to));
    }

    fn rule_between(&self, source: Class, target: Class) -> String {
        let terms = &self.view.graph.terms;
        let joins = |step: &&crate::egraph::terms::Step| {
            terms.find(step.source) == source && terms.resolve(step.target) == terms.resolve(target)
        };
        let step =
            terms.steps().iter().filter(joins).max_by_key(|step| step.kind == StepKind::OneWay);
        step.map_or_else(
            || "congruence".to_owned(),
            |step| (self.view.legend.rule_name)(step.cause),
        )
    }

    fn draw_step(&mut self, source: Class, target: Class) {
        let (Some((from, tail)), Some((to, head))) = (self.place_of(source), self.place_of(target))
        else {
            return;
        };
        let text = escape(&format!(" {}", self.rule_between(source, target)));
        let mut style = vec![
            label(&text),
            attr!("style", "dashed"),
            quoted("color", ONE_WAY),
            quoted("fontcolor", ONE_WAY),
            attr!("constraint", "false"),
        ];
        style.extend([attr!("ltail", tail), attr!("lhead", head)]);
        self.statements.push(arrow(from, to, style));
    }
}
