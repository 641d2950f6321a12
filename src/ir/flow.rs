//! Dominance and construct nesting, computed for a function when first asked.
//!
//! An edit to a branch or merge instruction drops them. The frequent edits avoid that: they run
//! inside [`Module::keeping_flow`] and then patch in their new blocks. For this each block owns a
//! range of numbers rather than one, and a new block takes half of its neighbour's.

use super::{Block, Capability, DominatorTree, Edges, Function, Graph, Handle, Inst, Module, Op};

/// Each block starts with 2^32 numbers.
const ROOM: u32 = 32;

/// The constructs around a block. A construct is named by its merge instruction; a header and a
/// merge block lie outside their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Nesting {
    /// Reached from the entry block along branch, merge and continue edges.
    pub structured: bool,
    pub construct: Option<Inst>,
    pub in_loop: Option<Inst>,
    /// The innermost switch, unless a loop lies in between.
    pub in_switch: Option<Inst>,
    /// In the continue construct of `in_loop`.
    pub in_own_continue: bool,
    /// In the continue construct of any loop.
    pub in_continue: bool,
    pub depth: u32,
    pub loop_depth: u32,
}

impl Nesting {
    /// The nesting inside the construct that `merge` opens here.
    pub(crate) fn enter(self, module: &Module, merge: Inst) -> Self {
        let mut inner = Self { construct: Some(merge), depth: self.depth + 1, ..self };
        if module.op(merge) == Op::LoopMerge {
            (inner.in_loop, inner.in_switch, inner.in_own_continue) = (Some(merge), None, false);
            inner.loop_depth += 1;
        } else if module.next(merge).is_some_and(|branch| module.op(branch) == Op::Switch) {
            inner.in_switch = Some(merge);
        }
        inner
    }

    pub(crate) fn continuing(self) -> Self {
        Self { in_own_continue: true, in_continue: true, ..self }
    }
}

/// A block owns `start..own_end` and dominates the blocks that start in `start..end`. All are 0 if
/// it is unreachable.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u64,
    own_end: u64,
    end: u64,
}

#[derive(Clone, Default)]
pub(super) struct Flow {
    spans: Vec<Span>,
    nestings: Vec<Nesting>,
    /// May still list blocks that have been removed.
    unreachable: Vec<Block>,
}

impl Flow {
    fn new(module: &Module, function: Function) -> Self {
        let graph = Graph::new(module, function);
        let tree = DominatorTree::new(&graph, Edges::Branches);
        let span = |slot| match tree.subtree(slot) {
            numbers if numbers.is_empty() => Span::default(),
            numbers => {
                let start = u64::from(numbers.start + 1) << ROOM;
                Span {
                    start,
                    own_end: start + (1 << ROOM),
                    end: u64::from(numbers.end + 1) << ROOM,
                }
            }
        };
        let unreachable = module.blocks(function).filter(|&b| !tree.is_reachable(module.slot(b)));
        Self {
            spans: (0..module.slot_count(function)).map(span).collect(),
            nestings: find_nestings(module, function, &graph),
            unreachable: unreachable.collect(),
        }
    }
}

/// A header claims its merge block and continue target before anything inside it can branch there.
fn find_nestings(module: &Module, function: Function, graph: &Graph) -> Vec<Nesting> {
    let mut nestings = vec![Nesting::default(); module.slot_count(function)];
    if nestings.is_empty() || !module.has(Capability::Shader) {
        return nestings;
    }
    nestings[graph.root].structured = true;
    let mut stack = vec![graph.root];
    while let Some(node) = stack.pop() {
        let outer = nestings[node];
        let mut claim = |&target: &u32, nesting| {
            if !nestings[target as usize].structured {
                nestings[target as usize] = nesting;
                stack.push(target as usize);
            }
        };
        let mut inner = outer;
        if let Some((merge, declared)) = graph.construct(node) {
            inner = outer.enter(module, merge);
            declared
                .iter()
                .zip([outer, inner.continuing()])
                .for_each(|(target, nesting)| claim(target, nesting));
        }
        graph.successors(node, Edges::Branches).iter().for_each(|target| claim(target, inner));
    }
    nestings
}

/// Queries.
impl Module {
    fn flow(&self, function: Function) -> &Flow {
        self.functions[function.index()].flow.get_or_init(|| Flow::new(self, function))
    }

    /// Computes now what would be computed on demand, so that clones need not.
    pub(crate) fn analyse(&self) {
        self.functions().iter().for_each(|&function| _ = self.flow(function));
    }

    fn span(&self, block: Block) -> Span {
        self.flow(self.parent(block)).spans[self.slot(block)]
    }

    pub(crate) fn is_reachable(&self, block: Block) -> bool {
        self.span(block).start != 0
    }

    /// Reflexive, but an unreachable block dominates nothing and has no dominator.
    pub(crate) fn dominates(&self, a: Block, b: Block) -> bool {
        self.parent(a) == self.parent(b) && {
            let spans = &self.flow(self.parent(a)).spans;
            let outer = spans[self.slot(a)];
            (outer.start..outer.end).contains(&spans[self.slot(b)].start)
        }
    }

    pub(crate) fn strictly_dominates(&self, a: Block, b: Block) -> bool {
        a != b && self.dominates(a, b)
    }

    /// A reachable predecessor that is not the source of a back edge.
    pub(crate) fn forward_predecessor(&self, block: Block) -> Option<Block> {
        let forward = |&from: &Block| self.is_reachable(from) && !self.dominates(block, from);
        self.incoming(block).filter(forward).min_by_key(|&from| self.block_position(from))
    }

    /// The immediate dominator: the first dominator on a path backwards.
    pub(crate) fn idom(&self, block: Block) -> Option<Block> {
        let path = std::iter::successors(Some(block), |&at| self.forward_predecessor(at));
        // The limit ends a walk round an irreducible loop, which a kernel may have.
        let limit = self.slot_count(self.parent(block));
        path.take(limit).find(|&above| self.strictly_dominates(above, block))
    }

    pub(crate) fn nesting(&self, block: Block) -> Nesting {
        self.flow(self.parent(block)).nestings[self.slot(block)]
    }

    pub(crate) fn unreachable_blocks(&self, function: Function) -> impl Iterator<Item = Block> {
        let listed = self.flow(function).unreachable.iter().copied();
        listed.filter(|&block| self.blocks[block.index()].insts.first.is_some())
    }

    /// Whether the patched analyses answer as freshly computed ones do.
    pub(crate) fn flow_is_current(&self, function: Function) -> bool {
        let Some(cached) = self.functions[function.index()].flow.get() else { return true };
        let fresh = Flow::new(self, function);
        // A tree is fixed by the parent of each node: the nearest span around its own.
        let parents = |flow: &Flow| {
            let mut slots: Vec<usize> = self.blocks(function).map(|b| self.slot(b)).collect();
            slots.sort_by_key(|&slot| flow.spans[slot].start);
            let (mut open, mut parents) = (Vec::<usize>::new(), vec![None; flow.spans.len()]);
            for slot in slots.into_iter().filter(|&slot| flow.spans[slot].start != 0) {
                let start = flow.spans[slot].start;
                open.truncate(open.partition_point(|&outer| start < flow.spans[outer].end));
                parents[slot] = open.last().copied();
                open.push(slot);
            }
            parents
        };
        let same_nesting =
            |block| cached.nestings[self.slot(block)] == fresh.nestings[self.slot(block)];
        parents(cached) == parents(&fresh) && self.blocks(function).all(same_nesting)
    }
}

/// Patches.
impl Module {
    /// Runs an edit of the function around `block` that leaves dominance and nesting among the
    /// existing blocks as they are. Each new block must then be patched in.
    pub(crate) fn keeping_flow<T>(&mut self, block: Block, edit: impl FnOnce(&mut Self) -> T) -> T {
        let function = self.parent(block).index();
        let flow = std::mem::take(&mut self.functions[function].flow);
        let result = edit(self);
        self.functions[function].flow = flow;
        result
    }

    /// `new` has come between `block` and all that `block` dominated.
    pub(crate) fn flow_insert_below(&mut self, block: Block, new: Block) {
        self.patch(block, new, |nesting| nesting, |upper, lower| (upper, lower));
    }

    /// `new` has come between `block` and its immediate dominator.
    pub(crate) fn flow_insert_above(&mut self, block: Block, new: Block, nesting: Nesting) {
        self.patch(block, new, |_| nesting, |upper, lower| (lower, upper));
    }

    /// `new` is an arm of the selection that `header` heads, and dominates nothing else.
    pub(crate) fn flow_insert_arm(&mut self, header: Block, new: Block) {
        let Some(merge) = self.merge_inst(header) else { return };
        let Some(flow) = self.functions[self.parent(header).index()].flow.get() else { return };
        let outer = flow.nestings[self.slot(header)];
        let inner = if outer.structured { outer.enter(self, merge) } else { outer };
        self.patch(
            header,
            new,
            |_| inner,
            |upper, lower| (upper, Span { end: lower.own_end, ..lower }),
        );
    }

    /// Halves the span of `block`; `deal` turns the halves into the spans of `block` and `new`.
    fn patch(
        &mut self,
        block: Block,
        new: Block,
        nesting: impl FnOnce(Nesting) -> Nesting,
        deal: impl FnOnce(Span, Span) -> (Span, Span),
    ) {
        let (old_slot, new_slot) = (self.slot(block), self.slot(new));
        let function = self.parent(block);
        let data = &mut self.functions[function.index()];
        let Some(flow) = data.flow.get_mut() else { return };
        flow.spans.resize(data.slots as usize, Span::default());
        flow.nestings.resize(data.slots as usize, Nesting::default());
        flow.nestings[new_slot] = nesting(flow.nestings[old_slot]);
        let span = flow.spans[old_slot];
        let middle = span.start.midpoint(span.own_end);
        if span.start == 0 {
            flow.unreachable.push(new);
        } else if middle == span.start {
            data.flow.take();
        } else {
            (flow.spans[old_slot], flow.spans[new_slot]) =
                deal(Span { own_end: middle, ..span }, Span { start: middle, ..span });
        }
    }
}
