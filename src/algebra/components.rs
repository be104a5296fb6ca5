//! Strongly connected components of a directed graph, by Tarjan's algorithm without recursion.

use crate::ir::{Entity, Table};

/// The number of a vertex that no start reaches.
pub(crate) const UNREACHED: u32 = u32::MAX;

/// Numbers the components that `starts` reach among `count` vertices, each after those that it
/// reaches.
pub(crate) fn components<Vertex: Entity, Successors: Iterator<Item = Vertex>>(
    count: usize,
    starts: impl Iterator<Item = Vertex>,
    successors: impl Fn(Vertex) -> Successors,
) -> Table<Vertex, u32> {
    let mut numbers = Table::filled(count, UNREACHED);
    // For a vertex on `open`, the lowest position there that it is known to reach.
    let mut lowest: Table<Vertex, u32> = Table::filled(count, u32::MAX);
    let (mut open, mut path) = (Vec::new(), Vec::new());
    let mut found = 0;
    for start in starts {
        let mut entering = (lowest[start] == u32::MAX).then_some(start);
        loop {
            if let Some(vertex) = entering.take() {
                lowest[vertex] = open.len() as u32;
                path.push((vertex, open.len(), successors(vertex)));
                open.push(vertex);
            }
            let Some((vertex, position, rest)) = path.last_mut() else { break };
            let (vertex, position) = (*vertex, *position);
            match rest.next() {
                Some(next) if lowest[next] == u32::MAX => entering = Some(next),
                Some(next) if numbers[next] == UNREACHED => {
                    lowest[vertex] = lowest[vertex].min(lowest[next]);
                }
                Some(_) => {}
                None => {
                    path.pop();
                    if lowest[vertex] as usize == position {
                        open.drain(position..).for_each(|member| numbers[member] = found);
                        found += 1;
                    } else if let Some(&(parent, ..)) = path.last() {
                        lowest[parent] = lowest[parent].min(lowest[vertex]);
                    }
                }
            }
        }
    }
    numbers
}
