//! Wraps a function's body in a loop that runs once, and turns each return into a break. The merge
//! blocks of enclosing loops pass it on, by a flag, to one final return.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::proto::ReturnMergingInfo;
use crate::transformations::prelude::*;

/// The paths that returns will take out of a function, by label.
pub(crate) struct Exits {
    pub returns: Vec<Block>,
    /// The loop merge blocks that pass returns on, innermost first.
    pub relays: Vec<Block>,
    /// The blocks that will branch to each relay, in ascending order; `None` is the final return.
    sources: BTreeMap<Option<Block>, Vec<Block>>,
}

fn relay_of(m: &Module, block: Block) -> Option<Block> {
    m.merge_block(m.nesting(block).in_loop?)
}

impl Exits {
    pub(crate) fn find(m: &Module, function: Function) -> Self {
        let returns: Vec<Block> = m
            .blocks(function)
            .filter(|&b| is_return(m.terminator_op(b)) && m.is_reachable(b))
            .collect();
        let (mut pending, mut sources) = (returns.clone(), BTreeMap::<_, Vec<Block>>::new());
        while let Some(block) = pending.pop() {
            let relay = relay_of(m, block);
            pending.extend(relay.filter(|_| !sources.contains_key(&relay)));
            sources.entry(relay).or_default().push(block);
        }
        sources
            .values_mut()
            .for_each(|blocks| blocks.sort_unstable_by_key(|&block| m.label(block)));
        let mut relays: Vec<Block> = sources.keys().flatten().copied().collect();
        relays.sort_unstable_by_key(|&relay| (Reverse(m.nesting(relay).depth), m.label(relay)));
        Self { returns, relays, sources }
    }

    fn sources(&self, relay: Option<Block>) -> &[Block] {
        self.sources.get(&relay).map_or(&[], Vec::as_slice)
    }

    /// Whether the values that the new edges bypass are used only inside the relay's loop.
    fn keeps_values_available(&self, m: &Module, relay: Block) -> bool {
        let sources = self.sources(Some(relay));
        let own_loop = m.nesting(sources[0]).in_loop;
        let is_in_loop = |block| {
            let outer = |&merge: &Inst| m.nesting(m.block_of(merge)?).in_loop;
            m.loop_merge(block) == own_loop
                || std::iter::successors(m.nesting(block).in_loop, outer)
                    .any(|merge| Some(merge) == own_loop)
        };
        let is_safe = |used: Use| {
            m.block_of(used.inst).is_none_or(|user| {
                is_in_loop(user) || (user == relay && m.op(used.inst) == Op::Phi)
            })
        };
        let dominators = std::iter::successors(m.idom(relay), |&block| m.idom(block));
        let mut bypassed = dominators
            .take_while(|&block| !sources.iter().all(|&source| m.dominates(block, source)));
        bypassed.all(|block| {
            m.insts(block)
                .map(|inst| m.id(inst))
                .chain([m.label(block)])
                .all(|id| m.uses(id).all(is_safe))
        })
    }
}

/// What travels along an edge towards the final return.
#[derive(Clone, Copy)]
struct Carried {
    /// Whether the function is returning.
    flag: Id,
    /// What it returns; 0 in a void function.
    value: Id,
}

/// A relay block, with the values that its old phis take along the new edges.
struct Relay {
    block: Block,
    target: Option<Block>,
    /// The ids of its new phis, if the message has them.
    ids: Option<Carried>,
    placeholders: Ids,
}

pub(crate) struct Site {
    function: Function,
    entry: Block,
    exits: Exits,
    relays: Vec<Relay>,
    not_returning: Id,
    returning: Id,
    /// What a relay carries when nothing is being returned; 0 in a void function.
    filler: Id,
}

/// The first value of a type that is available after the first block.
fn default_value(m: &Module, entry: Block, ty: Id) -> Option<Id> {
    let mut candidates =
        m.section(Section::Globals).chain(m.parameters(m.parent(entry))).chain(m.insts(entry));
    candidates.find(|&inst| m.ty(inst) == ty).map(|inst| m.id(inst))
}

impl MergeFunctionReturns {
    fn info(&self, label: Id) -> Option<&ReturnMergingInfo> {
        self.return_merging_info.iter().find(|info| info.merge_block_id == label)
    }

    fn plan_relay(&self, m: &Module, exits: &Exits, entry: Block, block: Block) -> Option<Relay> {
        // Code in a relay would run on the way out too.
        require!(m.op(m.body_start(block)) == Op::Branch);
        require!(m.is_reachable(block) && exits.keeps_values_available(m, block));
        let info = self.info(m.label(block));
        let offered = info.map(|info| id_map(&info.opphi_to_suitable_id)).unwrap_or_default();
        let placeholder = |phi| {
            let value =
                offered.get(&m.id(phi)).copied().or_else(|| default_value(m, entry, m.ty(phi)))?;
            // What is available after the first block is available on every new edge.
            require!(m.operand_type(value, m.terminator(entry))? == m.ty(phi));
            m.can_join(value, phi).then_some(value)
        };
        let ids = info
            .map(|info| Carried { flag: info.is_returning_id, value: info.maybe_return_val_id });
        let placeholders = m.phis(block).map(placeholder).collect::<Option<_>>()?;
        Some(Relay { block, target: relay_of(m, block), ids, placeholders })
    }

    /// The ids of the message that the step will define.
    fn needed_ids(&self, relays: &[Relay], returns_value: bool) -> Ids {
        let mut ids: Ids =
            smallvec![self.outer_header_id, self.unreachable_continue_id, self.outer_return_id];
        ids.extend(returns_value.then_some(self.return_val_id));
        for phis in relays.iter().filter_map(|relay| relay.ids) {
            ids.push(phis.flag);
            ids.extend(returns_value.then_some(phis.value));
        }
        ids
    }

    fn add_outer_loop(&self, m: &mut Module, function: Function, entry: Block, returned: &[Id]) {
        let (header, exit, latch) =
            (self.outer_header_id, self.outer_return_id, self.unreachable_continue_id);
        let block = m.add_block_after(entry, header);
        m.emit(block, Op::LoopMerge, &[exit, latch, NO_CONTROL]);
        m.emit(block, Op::Branch, &[m.arg(m.terminator(entry), OpBranch::TARGET)]);
        m.set_arg(m.terminator(entry), OpBranch::TARGET, header);
        m.rename_parent_in_successors(block, m.label(entry), header);

        let (block, ty) = (m.add_block(function, None, exit), m.return_type(function));
        if m.is_void(ty) {
            m.emit(block, Op::Return, &[]);
        } else {
            m.insert(block, Op::Phi, ty, self.return_val_id, returned);
            m.emit(block, Op::ReturnValue, &[self.return_val_id]);
        }
        let block = m.add_block(function, None, latch);
        m.emit(block, Op::Branch, &[header]);
    }
}

impl Transform for MergeFunctionReturns {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let function = cx.function(self.function_id)?;
        // The loop starts after the first block, to which nothing may branch.
        let entry = m.entry(function).filter(|&entry| m.terminator_op(entry) == Op::Branch)?;
        let (not_returning, returning) =
            (cx.find_bool(false, Relevant)?, cx.find_bool(true, Relevant)?);
        let (ty, exits) = (m.return_type(function), Exits::find(m, function));
        require!(m.is_void(ty) || m.can_phi(ty));
        require!(m.blocks(function).all(|block| m.can_nest(block, 1)));
        let relays: Vec<Relay> = exits
            .relays
            .iter()
            .map(|&block| self.plan_relay(m, &exits, entry, block))
            .collect::<Option<_>>()?;

        require!(cx.are_fresh(&self.needed_ids(&relays, !m.is_void(ty))));
        let unlisted = relays.iter().filter(|relay| relay.ids.is_none()).count();
        require!(cx.has_overflow_ids(2 * unlisted));

        let mut filler = 0;
        if !m.is_void(ty) && !relays.is_empty() {
            filler = Some(self.any_returnable_val_id)
                .filter(|&id| m.def(id).is_some())
                .or_else(|| default_value(m, entry, ty))?;
            require!(m.operand_type(filler, m.terminator(entry))? == ty);
        }
        Some(Site { function, entry, exits, relays, not_returning, returning, filler })
    }

    fn hazard(&self, cx: &Context, site: &Self::Site) -> Option<Hazard> {
        require!(!cx.is_dead(site.entry));
        let m = &cx.module;
        // What was known of a relay and its phis need not hold along the new edges.
        let is_described = |&relay: &Block| {
            let is_woken = cx.is_dead(relay)
                && site.exits.sources(Some(relay)).iter().any(|&source| !cx.is_dead(source));
            is_woken || m.phis(relay).any(|phi| cx.facts.synonyms.mentions(m.id(phi)))
        };
        Hazard::FalseFact
            .when(site.exits.relays.iter().any(is_described))
            .or_else(|| cx.reconvergence_hazard(m.first(site.entry)))
    }

    fn apply(
        &self,
        cx: &mut Context,
        Site { function, entry, exits, relays, not_returning, returning, filler }: Self::Site,
    ) {
        let label_of = |m: &Module, relay: Option<Block>| {
            relay.map_or(self.outer_return_id, |block| m.label(block))
        };
        let m = &mut cx.module;
        let (boolean, ty) = (m.type_of(returning), m.return_type(function));
        let old_predecessors: Vec<Blocks> =
            relays.iter().map(|relay| m.predecessors(relay.block)).collect();
        // Find all targets first, as each edit makes the nesting stale.
        let targets: Vec<Id> =
            exits.returns.iter().map(|&block| label_of(m, relay_of(m, block))).collect();
        let mut carried = BTreeMap::new();
        for (&block, target) in exits.returns.iter().zip(targets) {
            let value = m.arg(m.terminator(block), OpReturnValue::VALUE);
            carried.insert(block, Carried { flag: returning, value });
            m.replace(m.terminator(block), Op::Branch, &[target]);
        }

        for (relay, mut predecessors) in relays.into_iter().zip(old_predecessors) {
            let ids = relay.ids.unwrap_or_else(|| Carried {
                flag: cx.take_overflow_id(),
                value: if filler == 0 { 0 } else { cx.take_overflow_id() },
            });
            let (m, sources) = (&mut cx.module, exits.sources(Some(relay.block)));
            for &source in sources.iter().filter(|source| !predecessors.contains(source)) {
                m.extend_phis(relay.block, m.label(source), &relay.placeholders);
            }
            predecessors.retain(|block| !sources.contains(block));
            predecessors.sort_unstable_by_key(|&block| m.label(block));
            let idle = Carried { flag: not_returning, value: filler };
            let mut add_phi = |ty, part: fn(Carried) -> Id| {
                let leaving = sources.iter().map(|source| (carried[source], source));
                let edges = leaving.chain(predecessors.iter().map(|block| (idle, block)));
                let pairs: Ids =
                    edges.flat_map(|(it, &block)| [part(it), m.label(block)]).collect();
                m.insert(m.first(relay.block), Op::Phi, ty, part(ids), &pairs);
            };
            if filler != 0 {
                add_phi(ty, |it| it.value);
            }
            add_phi(boolean, |it| it.flag);
            carried.insert(relay.block, ids);

            let (branch, target) = (m.terminator(relay.block), label_of(m, relay.target));
            let onward = m.arg(branch, OpBranch::TARGET);
            if onward != target {
                m.replace(branch, Op::BranchConditional, &[ids.flag, target, onward]);
            }
        }
        let m = &mut cx.module;
        let returned: Ids = exits
            .sources(None)
            .iter()
            .flat_map(|source| [carried[source].value, m.label(*source)])
            .collect();
        self.add_outer_loop(m, function, entry, &returned);
    }

    fn fresh_ids(&self) -> Ids {
        let relays = self
            .return_merging_info
            .iter()
            .flat_map(|info| [info.is_returning_id, info.maybe_return_val_id]);
        relays
            .chain([
                self.outer_header_id,
                self.unreachable_continue_id,
                self.outer_return_id,
                self.return_val_id,
            ])
            .collect()
    }

    fn describe(&self) -> String {
        format!("merge the returns of function %{}", self.function_id)
    }
}
