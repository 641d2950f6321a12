//! Adds `%s = OpString "text"`, or `%set = OpExtInstImport "NonSemantic.Name"`.

use super::debug_info::{OPENCL_SET, SHADER_SET};
use super::literal;
use crate::transformations::prelude::*;

/// The sets that we make up begin so. No tool knows them, so any instruction of theirs is valid.
pub(crate) const OWN_SETS: &str = "NonSemantic.Fuzz.";

impl Transform for AddString {
    type Site = Vec<u32>;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        require!(cx.module.is_fresh(self.fresh_id));
        literal(&self.text)
    }

    fn apply(&self, cx: &mut Context, words: Self::Site) {
        Builder::on(&mut cx.module).write(Op::String, 0, self.fresh_id, &words);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!("add %{}, the string {:?}", self.fresh_id, self.text)
    }
}

impl Transform for AddInstructionSet {
    type Site = Vec<u32>;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        require!(m.is_fresh(self.fresh_id) && m.has(Capability::Shader));
        // Tools expect at most one set of debug information.
        let sets = [ExtSet::ShaderDebug, ExtSet::OpenClDebug, ExtSet::OldDebug];
        let is_first = sets.into_iter().all(|set| m.find_import(set).is_none());
        let is_debug = [SHADER_SET, OPENCL_SET].contains(&self.name.as_str());
        require!(is_debug && is_first || self.name.starts_with(OWN_SETS));
        literal(&self.name)
    }

    fn apply(&self, cx: &mut Context, words: Self::Site) {
        let mut code = Builder::on(&mut cx.module);
        if self.name != OPENCL_SET && code.module().version() < Version::V1_6 {
            code.extension("SPV_KHR_non_semantic_info");
        }
        code.write(Op::ExtInstImport, 0, self.fresh_id, &words);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!("import {:?} as %{}", self.name, self.fresh_id)
    }
}
