//! A region `R` becomes `if (condition) { R } else { copy of R }`, with phis for its results.

use crate::analysis::Region;
use crate::transformations::prelude::*;

pub(crate) struct Site {
    region: Region,
    predecessor: Block,
    /// The results that get a phi, in order.
    joined: Vec<Inst>,
    labels: IdMap,
    copies: IdMap,
    phis: IdMap,
}

impl DuplicateRegionWithSelection {
    /// Checks that every needed id is fresh or can overflow, and keeps only those in the maps.
    fn needed_ids(&self, cx: &Context, region: &Region, joined: &[Inst]) -> Option<[IdMap; 3]> {
        let m = &cx.module;
        let mut missing = 0;
        let mut pick = |pairs, keys: &mut dyn Iterator<Item = Id>| -> IdMap {
            let offered = id_map(pairs);
            let entry = |key| {
                missing += usize::from(!offered.contains_key(&key));
                Some((key, *offered.get(&key)?))
            };
            keys.filter(|&key| key != 0).filter_map(entry).collect()
        };
        let maps = [
            pick(
                &self.original_label_to_duplicate_label,
                &mut region.blocks.iter().map(|&block| m.label(block)),
            ),
            pick(&self.original_id_to_duplicate_id, &mut region.insts(m).map(|inst| m.id(inst))),
            pick(&self.original_id_to_phi_id, &mut joined.iter().map(|&inst| m.id(inst))),
        ];
        let ids = maps.iter().flat_map(|map| map.values().copied());
        let ids: Ids = ids.chain([self.new_entry_fresh_id, self.merge_label_fresh_id]).collect();
        (cx.are_fresh(&ids) && cx.has_overflow_ids(missing)).then_some(maps)
    }
}

impl Transform for DuplicateRegionWithSelection {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (entry, exit) = (cx.block(self.entry_block_id)?, cx.block(self.exit_block_id)?);
        // The new header takes the place of the one way in.
        let &[predecessor] = &m.predecessors(entry)[..] else { return None };
        let condition_type = m.operand_type(self.condition_id, m.terminator(predecessor))?;
        require!(m.numeric(condition_type)? == Numeric::BOOL);
        // The exit's terminator moves to the new merge block, and would leave this behind.
        require!(m.merge_inst(exit).is_none());
        let region = m.region(entry, exit)?;
        require!(region.blocks.iter().all(|&block| m.can_nest(block, 1)));

        let (end, mut joined) = (m.terminator(exit), Vec::new());
        for inst in region.insts(m).filter(|&inst| m.is_available_before(m.id(inst), end)) {
            let mut outside =
                m.uses(m.id(inst)).filter(|used| used.inst == end || !region.holds(m, used.inst));
            if m.is_value_type(m.ty(inst)) {
                // Its decorations and its outside uses move to a phi, laid out after the exit.
                require!(!is_tied_to_operation(m, m.id(inst)));
                require!(outside.all(|used| may_be_defined_at(m, used, exit)));
                joined.push(inst);
            } else {
                // No phi can have this type.
                require!(outside.next().is_none());
            }
        }
        let [labels, copies, phis] = self.needed_ids(cx, &region, &joined)?;
        Some(Site { region, predecessor, joined, labels, copies, phis })
    }

    fn hazard(&self, cx: &Context, Site { region, .. }: &Self::Site) -> Option<Hazard> {
        require!(!cx.is_dead(region.entry));
        let m = &cx.module;
        // The copies have no decorations.
        Hazard::Decoration
            .when(region.insts(m).any(|inst| m.is_decorated(m.id(inst))))
            .or_else(|| Hazard::UndefinedValue.when(cx.may_be_undefined(self.condition_id)))
            .or_else(|| {
                // All invocations take the same side of a constant.
                require!(cx.fixed_value(self.condition_id).is_none());
                cx.divergence_hazard(region.insts(m))
                    .or_else(|| cx.reconvergence_hazard(m.first(region.entry)))
            })
    }

    fn apply(
        &self,
        cx: &mut Context,
        Site { region, predecessor, joined, mut labels, mut copies, mut phis }: Self::Site,
    ) {
        // Stored sequences fix the order in which overflow ids are taken.
        let mut pending = joined.iter().peekable();
        let mut contents = Vec::new();
        for &block in &region.blocks {
            cx.map_or_overflow(&mut labels, cx.module.label(block));
            let insts: Vec<Inst> = cx.module.insts(block).collect();
            for &inst in &insts {
                let id = cx.module.id(inst);
                if id != 0 {
                    cx.map_or_overflow(&mut copies, id);
                }
                if pending.next_if_eq(&&inst).is_some() {
                    cx.map_or_overflow(&mut phis, id);
                }
            }
            contents.push(insts);
        }

        let m = &mut cx.module;
        let (header, merge) = (self.new_entry_fresh_id, self.merge_label_fresh_id);
        let (entry, exit) = (self.entry_block_id, self.exit_block_id);
        let end = m.terminator(region.exit);
        m.rename_parent_in_successors(region.exit, exit, merge);
        m.rename_parent(region.entry, m.label(predecessor), header);
        m.redirect(predecessor, entry, header);
        for &inst in &joined {
            let id = m.id(inst);
            m.replace_uses(id, phis[&id], |m, used| {
                used.inst == end || !region.holds(m, used.inst)
            });
            m.retarget_notes(id, phis[&id]);
        }

        let rename = |id| *copies.get(&id).or(labels.get(&id)).unwrap_or(&id);
        let (mut last, mut exit_copy) = (region.exit, region.exit);
        for (&block, insts) in region.blocks.iter().zip(contents) {
            last = m.add_block_after(last, rename(m.label(block)));
            exit_copy = if block == region.exit { last } else { exit_copy };
            for inst in insts.into_iter().filter(|&inst| inst != end) {
                m.copy(last, inst, rename(m.id(inst)), rename);
            }
        }

        let join = m.add_block_after(exit_copy, merge);
        for inst in joined {
            let id = m.id(inst);
            m.insert(join, Op::Phi, m.ty(inst), phis[&id], &[id, exit, rename(id), rename(exit)]);
        }
        m.move_to(end, join);
        m.emit(region.exit, Op::Branch, &[merge]);
        m.emit(exit_copy, Op::Branch, &[merge]);
        let choice = m.add_block_before(region.entry, header);
        m.emit(choice, Op::SelectionMerge, &[merge, NO_CONTROL]);
        m.emit(choice, Op::BranchConditional, &[self.condition_id, entry, rename(entry)]);
    }

    fn fresh_ids(&self) -> Ids {
        let maps = [
            &self.original_label_to_duplicate_label,
            &self.original_id_to_duplicate_id,
            &self.original_id_to_phi_id,
        ];
        maps.into_iter()
            .flat_map(|map| seconds(map))
            .chain([self.new_entry_fresh_id, self.merge_label_fresh_id])
            .collect()
    }

    fn describe(&self) -> String {
        format!(
            "duplicate the blocks from %{} to %{}, choosing by %{}",
            self.entry_block_id, self.exit_block_id, self.condition_id
        )
    }
}
