//! Adds a decoration such as `OpDecorate %buffer Coherent`, which only takes freedom from a compiler
//! or tells it nothing.

use crate::transformations::prelude::*;

impl Transform for AddHarmlessDecoration {
    type Site = Decoration;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let (m, id) = (&cx.module, self.target_id);
        let decoration = Decoration::from_u32(self.decoration)?;
        let (class, _) = m.pointer_of(id).filter(|_| m.op_of(id) == Op::Variable)?;
        let is_buffer = m.has_decoration(id, Decoration::Binding) && is_in_storage_buffer(m, id);
        let is_vertex = |entry: &EntryPoint| entry.model == Some(ExecutionModel::Vertex);
        require!(match decoration {
            Decoration::Coherent | Decoration::Volatile =>
                is_buffer && !m.has_vulkan_memory_model(),
            Decoration::Aliased => is_buffer && !m.has_restrict(),
            Decoration::Invariant => {
                class == StorageClass::Output && m.entry_points().iter().all(is_vertex)
            }
            Decoration::UserSemantic => {
                let is_varying = matches!(class, StorageClass::Input | StorageClass::Output);
                is_varying && m.version() >= Version::V1_4
            }
            _ => false,
        });
        (!m.has_decoration(id, decoration)).then_some(decoration)
    }

    fn apply(&self, cx: &mut Context, decoration: Self::Site) {
        if decoration != Decoration::UserSemantic {
            return cx.module.decorate(self.target_id, decoration);
        }
        let semantic = string_words(&format!("TEXCOORD{}", self.target_id));
        let args = [vec![self.target_id, self.decoration], semantic].concat();
        cx.module.emit(Section::Annotations, Op::DecorateString, &args);
    }

    fn describe(&self) -> String {
        format!("decorate %{} with {}", self.target_id, decoration_name(self.decoration))
    }
}
