//! Reads the JSON of egraph-serialize, which egg and egglog write.
//!
//! Its costs are floats. They become integers exactly if they have few decimal digits, and
//! otherwise to within 2⁻⁴⁰ of the cost of a good answer.

use std::borrow::Cow;
use std::fmt;

use ahash::AHashMap;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};

use super::choice::Choice;
use super::graph::{ClassId, Graph, NodeId};
use super::quick::quick;
use crate::ir::{Error, Source, Table};

/// The integer that the dearest cost becomes at most. Floats hold such integers exactly.
const COST_RANGE: f64 = (1u64 << 52) as f64;

/// A graph from a file, with the names and costs that the file gave.
pub struct Serialized<'a> {
    graph: Graph,
    classes: Table<ClassId, Name<'a>>,
    nodes: Table<NodeId, (Name<'a>, f64)>,
    /// What a cost of 1 became.
    scale: f64,
}

#[derive(Clone, Deserialize, PartialEq, Eq, Hash)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
#[serde(expecting = "an object with `nodes` and `root_eclasses`")]
struct File<'a> {
    #[serde(borrow, deserialize_with = "in_file_order")]
    nodes: Vec<(Name<'a>, Node<'a>)>,
    #[serde(borrow, default)]
    root_eclasses: Vec<Name<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a node with `eclass`, `children` and `cost`")]
struct Node<'a> {
    #[serde(borrow)]
    eclass: Name<'a>,
    #[serde(borrow, default)]
    children: Vec<Name<'a>>,
    #[serde(default = "unit_cost")]
    cost: f64,
    #[serde(default)]
    subsumed: bool,
}

fn unit_cost() -> f64 {
    1.0
}

fn in_file_order<'a, 'de: 'a, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<(Name<'a>, Node<'a>)>, D::Error> {
    struct Entries;

    impl<'de> Visitor<'de> for Entries {
        type Value = Vec<(Name<'de>, Node<'de>)>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a map from names to nodes")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }

    deserializer.deserialize_map(Entries)
}

impl<'a> Serialized<'a> {
    /// Reads a file. Subsumed nodes name their class, but are never chosen.
    pub fn parse(source: &'a Source) -> Result<Self, Error> {
        let text: &str = source.text();
        let file: File =
            serde_json::from_str(text).map_err(|error| syntax_error(source, &error))?;
        let fault = |name: &Name, message: String| {
            // A name with no escapes is a slice of the text.
            let offset = (name.0.as_ptr() as usize).wrapping_sub(text.as_ptr() as usize);
            source.error(if offset <= text.len() { offset } else { 0 }, message)
        };
        let mut graph = Graph::default();
        let (mut classes, mut nodes) = (Table::default(), Table::default());
        let mut class_named = AHashMap::new();
        let mut class_of_node = AHashMap::with_capacity(file.nodes.len());
        for (name, node) in &file.nodes {
            let class = *class_named.entry(&node.eclass).or_insert_with(|| {
                classes.push(node.eclass.clone());
                graph.add_class()
            });
            if class_of_node.insert(name, class).is_some() {
                return Err(fault(name, format!("node `{}` is defined twice", name.0)));
            }
            if node.cost < 0.0 {
                return Err(fault(name, format!("node `{}` has a negative cost", name.0)));
            }
        }
        let mut children = Vec::new();
        for (name, node) in file.nodes.iter().filter(|(_, node)| !node.subsumed) {
            children.clear();
            for child in &node.children {
                let missing = || fault(child, format!("there is no node `{}`", child.0));
                children.push(*class_of_node.get(child).ok_or_else(missing)?);
            }
            graph.add_node(class_of_node[name], 0, &children);
            nodes.push((name.clone(), node.cost));
        }
        if file.root_eclasses.is_empty() {
            return Err(source.error(0, "`root_eclasses` names no class to extract"));
        }
        for root in &file.root_eclasses {
            let missing = || fault(root, format!("there is no class `{}`", root.0));
            graph.add_root(*class_named.get(root).ok_or_else(missing)?);
        }
        let mut this = Self { graph, classes, nodes, scale: 1.0 };
        this.make_costs_integers();
        Ok(this)
    }

    /// The graph, with integer costs.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// What `choice` costs by the file's own numbers.
    pub fn cost(&self, choice: &Choice) -> f64 {
        choice.classes().iter().fold(0.0, |sum, &class| sum + self.nodes[choice.picks[class]].1)
    }

    /// A cost of [`graph`](Self::graph) in the file's units.
    pub fn unscaled(&self, cost: u64) -> f64 {
        cost as f64 / self.scale
    }

    /// The names of each needed class and of its node, children first.
    pub fn names(&self, choice: &Choice) -> impl Iterator<Item = (&str, &str)> {
        let names = |&class| (&*self.classes[class].0, &*self.nodes[choice.picks[class]].0.0);
        choice.classes().iter().map(names)
    }

    fn make_costs_integers(&mut self) {
        let mut ceiling = self.nodes.rows().iter().map(|node| node.1).fold(0.0, f64::max);
        loop {
            let costs = || self.nodes.rows().iter().map(|node| node.1.min(ceiling));
            let is_exact = |&scale: &f64| {
                ceiling * scale <= COST_RANGE
                    && costs().all(|cost| (cost * scale).round() / scale == cost)
            };
            let decimal = (0..=9).map(|digits| 10f64.powi(digits)).find(is_exact);
            let binary = 2f64.powi((COST_RANGE / ceiling).log2().min(1000.0).floor() as i32);
            self.scale = decimal.unwrap_or(binary);
            for (node, (_, cost)) in self.nodes.iter() {
                self.graph.set_cost(node, (cost.min(ceiling) * self.scale).round() as u64);
            }
            if decimal.is_some() {
                return;
            }
            // A cost far above a whole answer only means "never", and must not use up the range.
            match quick(&self.graph).map(|choice| 2.0 * self.cost(&choice)) {
                Some(enough) if enough > 0.0 && enough * 1024.0 < ceiling => ceiling = enough,
                _ => return,
            }
        }
    }
}

fn syntax_error(source: &Source, error: &serde_json::Error) -> Error {
    let text: &str = source.text();
    let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    source.error(offset, cause)
}
