//! The features that a program can have. Each is one entry of [`FEATURES`], under the name by which
//! `semantics::named_features` finds it in any module.
//!
//! An entry's function declares what it needs in the [`Outline`], and adds the code that uses it as
//! sources and effects. An entry point has each of those at least once, so all are live.

mod blocks;
mod built_ins;
mod descriptors;
mod images;
mod layout;
mod pointers;
mod shapes;
mod varyings;

use super::interface::Outline;
use super::prelude::*;
use super::stages::{Stage, Varyings};
use super::workshop::Workshop;

pub(crate) struct Feature {
    pub name: &'static str,
    /// Its chance in a program that has features, and whose stage suits it.
    pub(super) percent: u32,
    pub(super) version: Version,
    pub(super) suits: fn(&Stage) -> bool,
    /// Whether a program with it can have only exact results.
    pub(super) is_exact: bool,
    pub audience: Audience,
    /// Whether DXC can write it. Legalisation promises nothing beside any other feature.
    pub(super) is_in_hlsl: bool,
    /// It makes the program so many times as large, and is as much rarer than its chance says.
    pub(super) growth: u32,
    pub(super) declare: fn(&mut Outline) -> Option<()>,
    /// This edits the module once its code is written.
    pub(super) finish: fn(&mut Workshop) -> Option<()>,
}

/// The tools that take a feature.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Audience {
    All,
    /// Older validators refuse it.
    Recent,
    /// It is beyond plain Vulkan, needs a flag of the validator, or may be too much for a tool.
    Few,
}

const fn feature(
    name: &'static str,
    percent: u32,
    declare: fn(&mut Outline) -> Option<()>,
) -> Feature {
    Feature {
        name,
        percent,
        version: Version::V1_0,
        suits: |_| true,
        is_exact: true,
        audience: Audience::All,
        is_in_hlsl: true,
        growth: 1,
        declare,
        finish: |_| Some(()),
    }
}

impl Feature {
    const fn since(self, version: Version) -> Self {
        Self { version, ..self }
    }

    const fn only(self, suits: fn(&Stage) -> bool) -> Self {
        Self { suits, ..self }
    }

    const fn inexact(self) -> Self {
        Self { is_exact: false, ..self }
    }

    const fn beyond_hlsl(self) -> Self {
        Self { is_in_hlsl: false, ..self }
    }

    const fn taken_by(self, audience: Audience) -> Self {
        Self { audience, ..self }
    }

    const fn then(self, finish: fn(&mut Workshop) -> Option<()>) -> Self {
        Self { finish, ..self }
    }
}

const NOTHING: fn(&mut Outline) -> Option<()> = |_| Some(());
const FRAGMENT: fn(&Stage) -> bool = |stage| stage.model == ExecutionModel::Fragment;
/// These stages leave their results in a buffer.
const WITH_ROWS: fn(&Stage) -> bool =
    |stage| !matches!(stage.model, ExecutionModel::Fragment | ExecutionModel::Vertex);
const GRAPHICS: fn(&Stage) -> bool = |it| [it.inputs, it.outputs] != [Varyings::None; 2];
const RUNNABLE: fn(&Stage) -> bool = Stage::runs;

#[rustfmt::skip]
pub(crate) const FEATURES: &[Feature] = &[
    // Resources
    feature("combined-sampler", 6, images::combined).beyond_hlsl(),
    feature("separate-sampler", 6, images::separate),
    feature("storage-image", 6, images::storage),
    feature("texel-buffer", 4, images::texel_buffer),
    feature("descriptor-array", 5, descriptors::uniform_array),
    feature("non-uniform", 5, descriptors::non_uniform_array),
    feature("push-constants", 5, blocks::push_constants),
    // Layouts
    feature("row-major", 5, |it| blocks::matrix(it, true)),
    feature("column-major", 4, |it| blocks::matrix(it, false)),
    feature("nested-struct", 5, blocks::nested_struct),
    feature("empty-struct", 4, blocks::empty_struct),
    feature("spec-sized-array", 5, blocks::spec_sized_array).beyond_hlsl(),
    feature("8-bit-storage", 4, |it| blocks::narrow(it, 8)).since(Version::V1_3).beyond_hlsl(),
    feature("16-bit-storage", 4, |it| blocks::narrow(it, 16)).since(Version::V1_3).beyond_hlsl(),
    feature("relaxed-layout", 7, blocks::relaxed).since(Version::V1_3).taken_by(Audience::Few),
    feature("scalar-layout", 7, blocks::scalar).taken_by(Audience::Few),
    // Pointers as data
    feature("buffer-address", 5, pointers::address).since(Version::V1_3).beyond_hlsl(),
    feature("recursive-type", 5, pointers::linked_list).since(Version::V1_3).beyond_hlsl(),
    feature("variable-pointers", 5, pointers::variable).since(Version::V1_3).only(WITH_ROWS).beyond_hlsl(),
    feature("pointer-arithmetic", 5, pointers::arithmetic).since(Version::V1_3).only(WITH_ROWS).beyond_hlsl(),
    feature("pointer-to-pointer", 4, pointers::indirect).since(Version::V1_3).beyond_hlsl(),
    feature("twin-pointer-types", 4, pointers::twins).beyond_hlsl(),
    feature("64-bit-index", 5, pointers::long_indices).taken_by(Audience::Recent),
    feature("untyped-pointers", 6, pointers::untyped).since(Version::V1_3).inexact().taken_by(Audience::Recent).beyond_hlsl(),
    // The inputs and outputs of stages
    feature("io-block", 25, varyings::block).only(GRAPHICS),
    feature("io-array", 25, varyings::array).only(GRAPHICS),
    feature("io-matrix", 20, varyings::matrix).only(GRAPHICS),
    feature("io-component", 20, varyings::components).only(GRAPHICS),
    feature("interpolation", 30, varyings::interpolated).only(GRAPHICS),
    feature("built-ins", 20, built_ins::some),
    feature("interlock", 20, shapes::interlock).only(FRAGMENT).inexact(),
    feature("entry-points", 6, shapes::second_entry_point),
    // The shape of the module
    feature("linkage", 8, shapes::imports).then(shapes::exports).inexact().taken_by(Audience::Few).beyond_hlsl(),
    feature("vulkan-memory-model", 4, shapes::memory_model).then(shapes::share_accesses).since(Version::V1_3),
    feature("relaxed-precision", 7, NOTHING).then(shapes::relax_precision),
    feature("float-controls", 4, NOTHING).then(shapes::float_controls).since(Version::V1_4).beyond_hlsl(),
    feature("replicated-composites", 5, shapes::vectors).then(shapes::replicate).taken_by(Audience::Recent).beyond_hlsl(),
    feature("deep", 4, shapes::deep),
    Feature { growth: 16, ..feature("huge", 5, NOTHING) }.taken_by(Audience::Few),
    feature("before-legalization", 5, shapes::loose_resources).only(RUNNABLE).taken_by(Audience::Few),
];
