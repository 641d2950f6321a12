//! The facts that are given about uniforms, and those that hold for the values chosen.

use rustc_hash::FxHashMap;

use crate::proto::{Fact, FactConstantUniform, FactSequence, UniformBufferElementDescriptor, fact};
use crate::scene::number::Number;
use crate::scene::setup::Slot;

/// A set, a binding and the indices of a scalar.
type Element = (u32, u32, Vec<u32>);

/// Facts are stated for this many scalars at most, which is as many as fill a block of 64 KiB.
const MAX_FACTS: usize = 1 << 14;

/// Where a uniform has its value from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Fact,
    /// A job or a scene file.
    Given,
    Default,
}

/// What became of the facts, beyond the list of those that hold.
#[derive(Clone, Default)]
pub(crate) struct FactReview {
    /// Uniform facts that name no uniform, or contradict an earlier fact.
    pub ignored: usize,
    /// Given values that a fact contradicts. The fact wins, as stored sequences rely on it.
    pub overruled: usize,
    /// Uniforms that got no fact, as there were too many.
    pub unstated: usize,
    /// The places, among the facts that hold, of those that state given values.
    pub given: Vec<usize>,
}

pub(super) struct UniformFacts {
    /// The words of each fact that no uniform has taken yet.
    given: FxHashMap<Element, Vec<u32>>,
    pub review: FactReview,
    holding: Vec<Fact>,
}

impl UniformFacts {
    pub fn new(facts: &FactSequence) -> Self {
        let (given, review, holding) = Default::default();
        let mut this = Self { given, review, holding };
        for fact in &facts.fact {
            let Some(fact::Fact::ConstantUniformFact(uniform)) = &fact.fact else {
                // Facts about the code hold whatever the inputs are.
                this.holding.push(fact.clone());
                continue;
            };
            let at = uniform.uniform_buffer_element_descriptor.clone().unwrap_or_default();
            let first = this.given.entry((at.descriptor_set, at.binding, at.index));
            let first = first.or_insert_with(|| uniform.constant_word.clone());
            this.review.ignored += usize::from(*first != uniform.constant_word);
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
                self.review.ignored += 1;
                None
            }
        }
    }

    /// Records the value of a scalar, if a fact can state it.
    pub fn state(
        &mut self,
        slot: Slot,
        index: Vec<u32>,
        number: Number,
        bits: u64,
        origin: Origin,
    ) {
        if number.size < 4 || !number.decode(bits).is_finite() {
            return;
        }
        if self.holding.len() >= MAX_FACTS && origin != Origin::Fact {
            self.review.unstated += 1;
            return;
        }
        if origin == Origin::Given {
            self.review.given.push(self.holding.len());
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

    pub fn finish(mut self) -> (FactSequence, FactReview) {
        self.review.ignored += self.given.len();
        (FactSequence { fact: self.holding }, self.review)
    }
}
