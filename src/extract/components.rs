//! Strongly connected components of the classes, by Tarjan's algorithm without recursion.

use super::graph::{ClassId, Graph};
use crate::ir::Table;

/// The number of a class that no start reaches.
pub(super) const UNREACHED: u32 = u32::MAX;

/// Numbers the components that `starts` reach, each after those that it reaches.
pub(super) fn components<Successors: Iterator<Item = ClassId>>(
    graph: &Graph,
    starts: impl Iterator<Item = ClassId>,
    successors: impl Fn(ClassId) -> Successors,
) -> Table<ClassId, u32> {
    let mut numbers = graph.per_class(UNREACHED);
    // For a class on `open`, the lowest position there that it is known to reach.
    let mut lowest = graph.per_class(u32::MAX);
    let (mut open, mut path) = (Vec::new(), Vec::new());
    let mut count = 0;
    for start in starts {
        let mut entering = (lowest[start] == u32::MAX).then_some(start);
        loop {
            if let Some(class) = entering.take() {
                lowest[class] = open.len() as u32;
                path.push((class, open.len(), successors(class)));
                open.push(class);
            }
            let Some((class, position, rest)) = path.last_mut() else { break };
            let (class, position) = (*class, *position);
            match rest.next() {
                Some(next) if lowest[next] == u32::MAX => entering = Some(next),
                Some(next) if numbers[next] == UNREACHED => {
                    lowest[class] = lowest[class].min(lowest[next]);
                }
                Some(_) => {}
                None => {
                    path.pop();
                    if lowest[class] as usize == position {
                        open.drain(position..).for_each(|member| numbers[member] = count);
                        count += 1;
                    } else if let Some(&(parent, ..)) = path.last() {
                        lowest[parent] = lowest[parent].min(lowest[class]);
                    }
                }
            }
        }
    }
    numbers
}
