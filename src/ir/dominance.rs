//! Dominator trees of any graph of numbered nodes, by the Semi-NCA algorithm.

const NONE: u32 = u32::MAX;

/// Which nodes lie on every path from the entry to which others.
#[derive(Clone, Debug, Default)]
pub struct Dominators {
    parent: Vec<u32>,
    /// Each node's interval in a preorder of the tree; empty for a node that is not reached.
    span: Vec<(u32, u32)>,
    depth: Vec<u32>,
    /// An ancestor chosen so that any other is reached in a logarithmic number of steps.
    jump: Vec<u32>,
    reverse_postorder: Vec<u32>,
}

impl Dominators {
    /// The tree of the graph of `count` nodes that starts at `entry`.
    pub fn new<I>(count: usize, entry: usize, successors: impl Fn(usize) -> I) -> Self
    where
        I: Iterator<Item = usize>,
    {
        // Until the end, nodes go by their number in the depth-first search.
        let mut number = vec![NONE; count];
        let mut nodes = vec![entry as u32];
        let mut parent = vec![0u32];
        let mut postorder = Vec::with_capacity(count);
        // The predecessors of each node, as linked lists.
        let mut first = vec![NONE; count];
        let mut edges: Vec<(u32, u32)> = Vec::with_capacity(2 * count);
        number[entry] = 0;
        let mut stack = vec![(0u32, successors(entry))];
        while let Some((from, rest)) = stack.last_mut() {
            let from = *from;
            let Some(to) = rest.next() else {
                postorder.push(nodes[from as usize]);
                stack.pop();
                continue;
            };
            if number[to] == NONE {
                number[to] = nodes.len() as u32;
                nodes.push(to as u32);
                parent.push(from);
                stack.push((number[to], successors(to)));
            }
            let list = &mut first[number[to] as usize];
            edges.push((from, *list));
            *list = edges.len() as u32 - 1;
        }

        let semi = semidominators(&parent, &first, &edges);
        let mut idom = parent;
        for node in 1..nodes.len() {
            while idom[node] > semi[node] {
                idom[node] = idom[idom[node] as usize];
            }
        }
        postorder.reverse();
        Self::from_parents(count, &nodes, &idom, postorder)
    }

    fn from_parents(
        count: usize,
        nodes: &[u32],
        idom: &[u32],
        reverse_postorder: Vec<u32>,
    ) -> Self {
        let mut size = vec![1u32; nodes.len()];
        for node in (1..nodes.len()).rev() {
            size[idom[node] as usize] += size[node];
        }
        let mut tree = Self {
            parent: vec![NONE; count],
            span: vec![(0, 0); count],
            depth: vec![0; count],
            jump: vec![nodes[0]; count],
            reverse_postorder,
        };
        tree.span[nodes[0] as usize] = (0, size[0]);
        let mut next_free = vec![1u32; nodes.len()];
        for at in 1..nodes.len() {
            let (node, up) = (nodes[at] as usize, nodes[idom[at] as usize] as usize);
            let start = next_free[idom[at] as usize];
            next_free[idom[at] as usize] += size[at];
            next_free[at] = start + 1;
            tree.span[node] = (start, start + size[at]);
            tree.parent[node] = up as u32;
            tree.depth[node] = tree.depth[up] + 1;
            let (one, depth) = (tree.jump[up] as usize, &tree.depth);
            let two = tree.jump[one];
            let even = depth[up] - depth[one] == depth[one] - depth[two as usize];
            tree.jump[node] = if even { two } else { up as u32 };
        }
        tree
    }

    /// The nodes that the entry reaches, each after all its predecessors but those of back edges.
    pub fn reverse_postorder(&self) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
        self.reverse_postorder.iter().map(|&node| node as usize)
    }

    /// Whether the entry reaches `node`.
    #[inline]
    pub fn is_reachable(&self, node: usize) -> bool {
        self.span.get(node).is_some_and(|span| span.1 != 0)
    }

    /// Whether `above` is on every path to `below`. False if either is not reached.
    #[inline]
    pub fn dominates(&self, above: usize, below: usize) -> bool {
        match (self.span.get(above), self.span.get(below)) {
            (Some(outer), Some(inner)) => inner.1 != 0 && outer.0 <= inner.0 && inner.1 <= outer.1,
            _ => false,
        }
    }

    /// The nearest other node that dominates `node`.
    #[inline]
    pub fn parent(&self, node: usize) -> Option<usize> {
        self.parent.get(node).filter(|&&up| up != NONE).map(|&up| up as usize)
    }

    /// How many other nodes dominate `node`.
    #[inline]
    pub fn depth(&self, node: usize) -> u32 {
        self.depth[node]
    }

    /// How many nodes `node` dominates, itself included.
    #[inline]
    pub fn size(&self, node: usize) -> usize {
        (self.span[node].1 - self.span[node].0) as usize
    }

    /// The nearest node that dominates both `a` and `b`, which must be reached.
    pub fn common(&self, mut a: usize, b: usize) -> usize {
        while !self.dominates(a, b) {
            let Some(up) = self.parent(a) else { break };
            let far = self.jump[a] as usize;
            a = if self.dominates(far, b) { up } else { far };
        }
        a
    }
}

/// Each node's semidominator, given the search tree and the lists of predecessors.
fn semidominators(parent: &[u32], first: &[u32], edges: &[(u32, u32)]) -> Vec<u32> {
    let mut semi: Vec<u32> = (0..parent.len() as u32).collect();
    let mut least = semi.clone();
    let mut ancestor = parent.to_vec();
    let mut path = Vec::new();
    for node in (1..parent.len()).rev() {
        let mut edge = first[node];
        while let Some(&(from, next)) = edges.get(edge as usize) {
            edge = next;
            let mut top = from as usize;
            while top > node && ancestor[top] as usize > node {
                path.push(top);
                top = ancestor[top] as usize;
            }
            while let Some(below) = path.pop() {
                least[below] = least[below].min(least[top]);
                ancestor[below] = ancestor[top];
                top = below;
            }
            semi[node] = semi[node].min(least[from as usize]);
        }
        least[node] = semi[node];
    }
    semi
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn reaches(edges: &[(usize, usize)], without: usize, target: usize) -> bool {
        let mut seen = vec![0];
        let mut at = 0;
        while let Some(&node) = seen.get(at).filter(|_| without != 0) {
            let next = edges.iter().filter(|edge| edge.0 == node && edge.1 != without);
            for &(_, to) in next {
                if !seen.contains(&to) {
                    seen.push(to);
                }
            }
            at += 1;
        }
        without != 0 && seen.contains(&target)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn agrees_with_the_definition(edges in prop::collection::vec((0..10usize, 0..10usize), 0..24)) {
            let edges = &edges;
            let from = |node| edges.iter().filter(move |edge| edge.0 == node).map(|edge| edge.1);
            let tree = Dominators::new(10, 0, from);
            for b in (0..10).filter(|&b| reaches(edges, 10, b)) {
                for a in (0..10).filter(|&a| reaches(edges, 10, a)) {
                    prop_assert_eq!(tree.dominates(a, b), !reaches(edges, a, b));
                    let both = (0..10).filter(|&c| tree.dominates(c, a) && tree.dominates(c, b));
                    prop_assert_eq!(Some(tree.common(a, b)), both.max_by_key(|&c| tree.depth(c)));
                }
            }
        }
    }
}
