//! Fills uniform buffers, storage buffers, push constants and what their pointers lead to.

use anyhow::Result;

use super::Builder;
use super::addresses::Pointee;
use super::defaults::{Filling, RUNTIME_LENGTH};
use super::given::Home;
use super::layout::{Content, Walk};
use super::uniform_facts::Origin;
use crate::ir::{EntryPoint, Id, StorageClass};
use crate::scene::output::{Field, Layout};
use crate::scene::setup::{Buffer, Resource, Slot, Work};

/// The most pointers that get a buffer of their own.
const MAX_RESTRICTED: usize = 64;

/// Where facts find a block of the Uniform storage class.
pub(super) struct FactRoot {
    pub slot: Slot,
    /// The block's index, if it is in an array.
    pub element: Option<u32>,
    /// Whether facts can name the block, and it keeps its values throughout the run.
    pub is_constant: bool,
}

impl Builder<'_> {
    pub(super) fn add_buffer(&mut self, buffer: Buffer) -> Result<usize> {
        self.reserve(buffer.bytes.len())?;
        self.scene.buffers.push(buffer);
        Ok(self.scene.buffers.len() - 1)
    }

    /// Adds a buffer that holds a `ty`. With a name, its final contents are a result.
    pub(super) fn add_block(
        &mut self,
        ty: Id,
        home: Home,
        filling: Filling,
        root: Option<FactRoot>,
        name: Option<String>,
    ) -> Result<usize> {
        let index = self.add_buffer(Buffer::default())?;
        self.fill(index, Pointee { ty, is_repeated: false }, Some(home), filling, root, name)?;
        while let Some((buffer, pointee)) = self.unfilled.pop_first() {
            let name = format!("pointee {}", self.pointee_count - self.unfilled.len() - 1);
            self.fill(buffer, pointee, None, Filling::Data, None, Some(name))?;
        }
        Ok(index)
    }

    pub(super) fn add_push_constants(&mut self, entry_point: &EntryPoint) -> Result<()> {
        let variables = self.variables(entry_point);
        if let Some(block) = variables.iter().find(|v| v.class == StorageClass::PushConstant) {
            let buffer = self.add_block(
                block.pointee,
                Home::PushConstants,
                Filling::Parameters,
                None,
                None,
            )?;
            self.scene.push_constants = Some(buffer);
        }
        Ok(())
    }

    /// Long enough for each invocation to have an element.
    pub(super) fn runtime_length(&self) -> u32 {
        let invocations = match &self.scene.work {
            Work::Dispatch { groups, local_size } => {
                groups.iter().chain(local_size).fold(1, |all, &n| n.saturating_mul(all))
            }
            Work::Draw(draw) => draw.size[0] * draw.size[1],
            Work::Vertices { count, .. } => *count,
        };
        invocations.clamp(RUNTIME_LENGTH, 1 << 16)
    }

    fn fill(
        &mut self,
        index: usize,
        held: Pointee,
        home: Option<Home>,
        filling: Filling,
        root: Option<FactRoot>,
        name: Option<String>,
    ) -> Result<()> {
        let (mut bytes, mut fields, mut pointers) = (Vec::new(), Vec::new(), Vec::new());
        let first_ordinal = root.as_ref().and_then(|root| root.element).unwrap_or(0) as usize;
        let contents = home.and_then(|home| self.settings.given.buffers.get(&home));
        let length = contents.and_then(|contents| contents.runtime_length);
        let walk = Walk::new(self.module, &self.constants, length.unwrap_or(self.runtime_length()));
        let facts = &mut self.facts;
        let least_size = walk.with_addresses(&self.addresses).leaves_of(held, &mut |leaf| {
            let end = leaf.offset + leaf.content.size();
            bytes.resize(bytes.len().max(end.next_multiple_of(4)), 0);
            let number = match leaf.content {
                Content::Pointer(pointee) => return pointers.push((leaf.offset, pointee)),
                Content::Number(number) => number,
            };
            let given = contents.and_then(|contents| contents.bits(leaf.offset, number));
            let (mut bits, mut origin) = match given {
                Some(bits) => (bits, Origin::Given),
                None => {
                    (filling.bits(number, &leaf, first_ordinal + fields.len()), Origin::Default)
                }
            };
            if let Some(root) = &root {
                let path: Vec<u32> = root.element.iter().chain(leaf.path).copied().collect();
                if let Some(stated) = facts.take(root.slot, &path, number) {
                    facts.review.overruled += usize::from(given.is_some_and(|it| it != stated));
                    (bits, origin) = (stated, Origin::Fact);
                }
                if root.is_constant && leaf.is_counted {
                    facts.state(root.slot, path, number, bits, origin);
                }
            }
            number.store(&mut bytes, leaf.offset, bits);
            fields.push(Field { offset: leaf.offset, number });
        })?;
        // Vulkan has no empty buffers.
        bytes.resize(bytes.len().max(least_size).max(4).next_multiple_of(4), 0);
        self.reserve(bytes.len() + size_of_val(&fields[..]))?;
        let pointers = pointers.into_iter().map(|(offset, to)| Ok((offset, self.pointee(to)?)));
        let pointers = pointers.collect::<Result<_>>()?;
        self.scene.buffers[index] = Buffer { bytes, pointers, texel_format: None };
        if let Some(name) = name {
            self.add_result(Resource::Buffer(index), name, Layout::Fields(fields.into()));
        }
        Ok(())
    }

    /// One buffer serves all pointers to a type, so they alias, and a linked structure becomes a
    /// cycle. `Restrict` forbids that, so there each pointer gets its own while there is room.
    fn pointee(&mut self, pointee: Pointee) -> Result<usize> {
        let must_differ = self.has_restrict && self.pointee_count < MAX_RESTRICTED;
        if !must_differ && let Some(&index) = self.pointees.get(&pointee) {
            return Ok(index);
        }
        let index = self.add_buffer(Buffer::default())?;
        self.pointees.insert(pointee, index);
        self.pointee_count += 1;
        self.unfilled.insert(index, pointee);
        Ok(index)
    }
}
