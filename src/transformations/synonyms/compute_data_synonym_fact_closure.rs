//! From `%a[i]` being `%b[i]` for every `i`, learns that `%a` is `%b`. The module does not change.

use crate::transformations::prelude::*;

impl Transform for ComputeDataSynonymFactClosure {
    type Site = ();

    fn resolve(&self, _: &Context) -> Option<()> {
        Some(())
    }

    fn apply(&self, cx: &mut Context, (): Self::Site) {
        cx.facts.synonyms.close(&cx.module, self.maximum_equivalence_class_size);
    }

    fn describe(&self) -> String {
        "find the composites whose members are all synonyms".into()
    }
}
