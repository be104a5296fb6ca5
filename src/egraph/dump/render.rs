//! Writes a Graphviz graph as text, and keeps users' text from meaning anything in it.

use std::fmt::Write;

use dot_structures::{Attribute, EdgeTy, Graph, GraphAttributes, Id, Stmt, Vertex};

/// `text` as the content of an HTML-like label.
pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            // Graphviz expands backslash sequences even here.
            '\\' => escaped.push_str("\\\\"),
            '&' | '<' | '>' | '"' | '\'' | '[' | ']' => _ = write!(escaped, "&#{};", u32::from(c)),
            c if c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}') => escaped.push('\u{FFFD}'),
            c => escaped.push(c),
        }
    }
    escaped
}

fn id(id: &Id) -> &str {
    let (Id::Html(text) | Id::Escaped(text) | Id::Plain(text) | Id::Anonymous(text)) = id;
    text
}

fn attributes(list: &[Attribute]) -> String {
    let pairs: Vec<String> =
        list.iter().map(|pair| format!("{}={}", id(&pair.0), id(&pair.1))).collect();
    format!("[{}]", pairs.join(", "))
}

fn statements(out: &mut String, list: &[Stmt]) {
    for statement in list {
        _ = match statement {
            Stmt::Node(node) => {
                writeln!(out, "{} {}", id(&node.id.0), attributes(&node.attributes))
            }
            Stmt::Attribute(pair) => writeln!(out, "{}={}", id(&pair.0), id(&pair.1)),
            Stmt::GAttribute(GraphAttributes::Graph(list)) => {
                writeln!(out, "graph {}", attributes(list))
            }
            Stmt::GAttribute(GraphAttributes::Node(list)) => {
                writeln!(out, "node {}", attributes(list))
            }
            Stmt::GAttribute(GraphAttributes::Edge(list)) => {
                writeln!(out, "edge {}", attributes(list))
            }
            Stmt::Edge(edge) => match &edge.ty {
                EdgeTy::Pair(Vertex::N(from), Vertex::N(to)) => {
                    writeln!(
                        out,
                        "{} -> {} {}",
                        id(&from.0),
                        id(&to.0),
                        attributes(&edge.attributes)
                    )
                }
                _ => Ok(()),
            },
            Stmt::Subgraph(inner) => {
                _ = writeln!(out, "subgraph {} {{", id(&inner.id));
                statements(out, &inner.stmts);
                writeln!(out, "}}")
            }
        };
    }
}

/// The text of a directed graph whose edges join two nodes each.
pub(super) fn render(graph: &Graph) -> String {
    let (Graph::Graph { id: name, stmts, .. } | Graph::DiGraph { id: name, stmts, .. }) = graph;
    let mut out = format!("digraph {} {{\n", id(name));
    statements(&mut out, stmts);
    out + "}\n"
}
