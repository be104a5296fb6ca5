//! Writes the terms of a graph in the format of the `egraph-serialize` crate.

use serde_json::{Map, Value, json};

use super::View;
use crate::egraph::terms::{Id, Kind};

/// The cost that stands for "cannot be emitted", since the format has no way to say so.
const PROHIBITIVE: u32 = 1_000_000;

impl View<'_, '_> {
    /// The classes that the skeleton uses are the roots. A one-way edge is a node of cost 0.
    pub fn json(&self) -> String {
        let (graph, terms) = (self.graph, &self.graph.terms);
        let used = graph.flow.order.iter().flat_map(|&block| graph.skeleton.uses(block));
        let roots: std::collections::BTreeSet<Id> =
            used.filter_map(|val| graph.known_class(val)).collect();
        let child = |class: Id| format!("n{}", terms.form_id(terms.resolve(class)));
        let (mut nodes, mut class_data) = (Map::new(), Map::new());
        for class in self.closure(roots.iter().copied().collect(), Default::default()) {
            let eclass = format!("c{class}");
            for id in terms.members(class) {
                let node = terms.node(id);
                let children: Vec<String> =
                    terms.all_operands(node).into_iter().map(child).collect();
                let cost = if node.kind() == Kind::Leaf {
                    0
                } else {
                    terms.cost(id).unwrap_or(PROHIBITIVE)
                };
                let op = self.head_label(node, class);
                nodes.insert(
                    format!("n{id}"),
                    json!({ "op": op, "children": children, "eclass": eclass, "cost": cost }),
                );
            }
            for (at, target) in
                terms.refinements(class).filter(|&target| terms.floats(target)).enumerate()
            {
                let step = json!({ "op": "one-way", "children": [child(target)], "eclass": eclass, "cost": 0 });
                nodes.insert(format!("s{class}.{at}"), step);
            }
            class_data.insert(eclass, json!({ "type": self.type_label(class) }));
        }
        let roots: Vec<Value> = roots.iter().map(|class| format!("c{class}").into()).collect();
        format!(
            "{:#}\n",
            json!({ "nodes": nodes, "root_eclasses": roots, "class_data": class_data })
        )
    }
}
