//! A function's graph in compact form, and its dominator tree (the Semi-NCA algorithm).

use super::{Function, Inst, Module, Op};

const NONE: u32 = u32::MAX;

/// Which of a graph's edges count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Edges {
    Branches,
    /// Also from each header to its merge block and continue target.
    Structural,
    /// The branches of every node but this one.
    BranchesExcept(usize),
}

/// A node's targets: those that its merge instruction declares, then those that it branches to.
#[derive(Clone, Copy, Default)]
struct Outgoing {
    start: u32,
    branches: u32,
    end: u32,
    merge: Option<Inst>,
}

/// Nodes are block slots. Walking the module is what costs, so one walk serves every analysis.
pub(crate) struct Graph {
    pub root: usize,
    outgoing: Vec<Outgoing>,
    targets: Vec<u32>,
}

impl Graph {
    pub(crate) fn new(module: &Module, function: Function) -> Self {
        let count = module.slot_count(function);
        let mut outgoing = vec![Outgoing::default(); count];
        let mut targets = Vec::with_capacity(2 * count);
        let slot = |block| module.slot(block) as u32;
        for block in module.blocks(function) {
            let (start, merge) = (targets.len() as u32, module.merge_inst(block));
            if let Some(merge) = merge {
                let declared = if module.op(merge) == Op::LoopMerge { 2 } else { 1 };
                targets.extend(
                    (0..declared).filter_map(|index| module.target(merge, index)).map(slot),
                );
            }
            let branches = targets.len() as u32;
            module.successors(block).for_each(|next| targets.push(slot(next)));
            outgoing[module.slot(block)] =
                Outgoing { start, branches, end: targets.len() as u32, merge };
        }
        let root = module.entry(function).map_or(0, |entry| module.slot(entry));
        Self { root, outgoing, targets }
    }

    pub(crate) fn successors(&self, node: usize, edges: Edges) -> &[u32] {
        let Outgoing { start, branches, end, .. } = self.outgoing[node];
        let first = match edges {
            Edges::Structural => start,
            Edges::BranchesExcept(skipped) if skipped == node => end,
            _ => branches,
        };
        &self.targets[first as usize..end as usize]
    }

    /// A header's merge instruction, with its merge block and any continue target.
    pub(crate) fn construct(&self, node: usize) -> Option<(Inst, &[u32])> {
        let Outgoing { start, branches, merge, .. } = self.outgoing[node];
        Some((merge?, &self.targets[start as usize..branches as usize]))
    }
}

#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    /// The node's subtree is numbered `first..first + size`.
    first: u32,
    size: u32,
}

pub(crate) struct DominatorTree {
    nodes: Vec<Node>,
}

/// A reached node; all links are depth-first numbers.
#[derive(Clone, Copy)]
struct Visit {
    node: u32,
    idom: u32,
    semi: u32,
    ancestor: u32,
    lowest: u32,
    last_edge: u32,
}

impl DominatorTree {
    pub(crate) fn new(graph: &Graph, followed: Edges) -> Self {
        let mut nodes = vec![Node { parent: NONE, first: 0, size: 0 }; graph.outgoing.len()];
        if nodes.is_empty() {
            return Self { nodes };
        }
        let (mut visits, edges) = search(graph, followed);
        find_semidominators(&mut visits, &edges);
        for at in 1..visits.len() {
            while visits[at].idom > visits[at].semi {
                visits[at].idom = visits[visits[at].idom as usize].idom;
            }
        }

        // Dominators have lower numbers, so sizes add up backwards and ranges are dealt forwards.
        let mut sizes = vec![1; visits.len()];
        for at in (1..visits.len()).rev() {
            sizes[visits[at].idom as usize] += sizes[at];
        }
        let mut next_free = vec![1; visits.len()];
        nodes[graph.root].size = sizes[0];
        for (at, visit) in visits.iter().enumerate().skip(1) {
            let idom = visit.idom as usize;
            let first = next_free[idom];
            next_free[idom] += sizes[at];
            next_free[at] = first + 1;
            nodes[visit.node as usize] = Node { parent: visits[idom].node, first, size: sizes[at] };
        }
        Self { nodes }
    }

    pub(crate) fn is_reachable(&self, node: usize) -> bool {
        self.nodes[node].size > 0
    }

    pub(crate) fn idom(&self, node: usize) -> Option<usize> {
        Some(self.nodes[node].parent).filter(|&parent| parent != NONE).map(|p| p as usize)
    }

    /// Reflexive, and false if either node is unreachable.
    pub(crate) fn dominates(&self, a: usize, b: usize) -> bool {
        self.is_reachable(b) && self.subtree(a).contains(&self.nodes[b].first)
    }

    /// The preorder numbers of the nodes that `node` dominates, its own first.
    pub(crate) fn subtree(&self, node: usize) -> std::ops::Range<u32> {
        let Node { first, size, .. } = self.nodes[node];
        first..first + size
    }
}

/// Numbers the nodes depth first. Incoming edges are chained as (source, previous edge).
fn search(graph: &Graph, followed: Edges) -> (Vec<Visit>, Vec<(u32, u32)>) {
    let mut numbers = vec![NONE; graph.outgoing.len()];
    let mut visits: Vec<Visit> = Vec::with_capacity(numbers.len());
    let mut edges = Vec::with_capacity(graph.targets.len() + 1);
    let mut stack = vec![(0, graph.root as u32)];
    while let Some((from, node)) = stack.pop() {
        let number = &mut numbers[node as usize];
        if *number == NONE {
            let own = visits.len() as u32;
            *number = own;
            let (idom, ancestor) = (from, from);
            visits.push(Visit { node, idom, semi: own, ancestor, lowest: own, last_edge: NONE });
            stack.extend(graph.successors(node as usize, followed).iter().map(|&next| (own, next)));
        }
        let visit = &mut visits[*number as usize];
        edges.push((from, std::mem::replace(&mut visit.last_edge, edges.len() as u32)));
    }
    (visits, edges)
}

fn find_semidominators(visits: &mut [Visit], edges: &[(u32, u32)]) {
    let mut path = Vec::new();
    for at in (1..visits.len()).rev() {
        let mut edge = visits[at].last_edge;
        while edge != NONE {
            let (source, previous) = edges[edge as usize];
            edge = previous;
            // Compress the path through the nodes that are already done.
            let mut top = source as usize;
            while top > at && visits[top].ancestor as usize > at {
                path.push(top);
                top = visits[top].ancestor as usize;
            }
            while let Some(below) = path.pop() {
                visits[below].lowest = visits[below].lowest.min(visits[top].lowest);
                visits[below].ancestor = visits[top].ancestor;
                top = below;
            }
            visits[at].semi = visits[at].semi.min(visits[source as usize].lowest);
        }
        visits[at].lowest = visits[at].semi;
    }
}
