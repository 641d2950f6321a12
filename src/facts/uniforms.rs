//! Uniform values that are known before the shader runs.

use anyhow::{Context as _, Result, bail, ensure};

use crate::ir::{Decoration, Id, Module, Section, StorageClass};
use crate::proto::{FactConstantUniform, UniformBufferElementDescriptor};

#[derive(Clone)]
pub(crate) struct Uniform {
    pub descriptor: UniformBufferElementDescriptor,
    pub variable: Id,
    /// The scalar type of the element.
    pub ty: Id,
    pub words: Vec<u32>,
}

impl Uniform {
    pub(super) fn new(module: &Module, fact: &FactConstantUniform) -> Result<Self> {
        let descriptor = fact.uniform_buffer_element_descriptor.clone().unwrap_or_default();
        let UniformBufferElementDescriptor { descriptor_set: set, binding, index } = &descriptor;
        let is_named = |&id: &Id| {
            module.global_class(id) == Some(StorageClass::Uniform)
                && module.decoration_value(id, Decoration::DescriptorSet) == Some(*set)
                && module.decoration_value(id, Decoration::Binding) == Some(*binding)
        };
        let mut variables =
            module.section(Section::Globals).map(|inst| module.id(inst)).filter(is_named);
        let (Some(variable), None) = (variables.next(), variables.next()) else {
            bail!("there is not exactly one uniform block at set {set}, binding {binding}");
        };
        let element =
            module.pointer_of(variable).and_then(|(_, block)| module.walk_type(block, index));
        let (ty, number) = element
            .and_then(|ty| Some((ty, module.numeric(ty).filter(|n| n.lanes == 1 && !n.is_bool())?)))
            .with_context(|| {
                format!("element {index:?} at set {set}, binding {binding} is not a number")
            })?;
        let uniform = Self {
            variable,
            ty,
            words: fact.constant_word.clone(),
            descriptor: descriptor.clone(),
        };
        let needed = number.width.div_ceil(32);
        ensure!(uniform.words.len() == needed as usize, "element {index:?} takes {needed} word(s)");
        let is_usable =
            !number.is_float() || (number.width >= 32 && number.is_finite(uniform.bits()));
        ensure!(is_usable, "element {index:?} must be a finite float of 32 or 64 bits");
        Ok(uniform)
    }

    pub(crate) fn bits(&self) -> u64 {
        self.words.iter().take(2).rev().fold(0, |bits, &word| bits << 32 | u64::from(word))
    }
}
