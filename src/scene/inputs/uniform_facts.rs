//! The facts that are given about uniforms, and those that hold for the values chosen.

use rustc_hash::FxHashMap;

use crate::proto::{Fact, FactConstantUniform, FactSequence, UniformBufferElementDescriptor, fact};
use crate::scene::number::Number;
use crate::scene::setup::Slot;

/// A set, a binding and the indices of a scalar.
type Element = (u32, u32, Vec<u32>);

pub(super) struct UniformFacts {
    /// The words of each fact that no uniform has taken yet.
    given: FxHashMap<Element, Vec<u32>>,
    ignored: usize,
    holding: Vec<Fact>,
}

impl UniformFacts {
    pub fn new(facts: &FactSequence) -> Self {
        let mut this = Self { given: FxHashMap::default(), ignored: 0, holding: Vec::new() };
        for fact in &facts.fact {
            let Some(fact::Fact::ConstantUniformFact(uniform)) = &fact.fact else {
                // Facts about the code hold whatever the inputs are.
                this.holding.push(fact.clone());
                continue;
            };
            let at = uniform.uniform_buffer_element_descriptor.clone().unwrap_or_default();
            let first = this.given.entry((at.descriptor_set, at.binding, at.index));
            let first = first.or_insert_with(|| uniform.constant_word.clone());
            this.ignored += usize::from(*first != uniform.constant_word);
        }
        this
    }

    /// The bits that a fact gives to a scalar.
    pub fn take(&mut self, slot: Slot, index: &[u32], number: Number) -> Option<u64> {
        if self.given.is_empty() {
            return None;
        }
        match (&self.given.remove(&(slot.set, slot.binding, index.to_vec()))?[..], number.size) {
            (&[low], ..=4) => Some(low.into()),
            (&[low, high], 8) => Some(u64::from(high) << 32 | u64::from(low)),
            _ => {
                self.ignored += 1;
                None
            }
        }
    }

    /// Records the value of a scalar, if a fact can state it.
    pub fn state(&mut self, slot: Slot, index: Vec<u32>, number: Number, bits: u64) {
        if number.size < 4 || !number.decode(bits).is_finite() {
            return;
        }
        let uniform = FactConstantUniform {
            uniform_buffer_element_descriptor: Some(UniformBufferElementDescriptor {
                descriptor_set: slot.set,
                binding: slot.binding,
                index,
            }),
            constant_word: [bits as u32, (bits >> 32) as u32][..number.size / 4].to_vec(),
        };
        self.holding.push(Fact { fact: Some(fact::Fact::ConstantUniformFact(uniform)) });
    }

    /// The facts that hold, and the number of given ones that had no effect.
    pub fn finish(self) -> (FactSequence, usize) {
        (FactSequence { fact: self.holding }, self.ignored + self.given.len())
    }
}
