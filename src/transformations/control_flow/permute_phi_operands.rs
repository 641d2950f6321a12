//! `OpPhi %t %x %left %y %right` becomes `OpPhi %t %y %right %x %left`.

use crate::transformations::prelude::*;

impl Transform for PermutePhiOperands {
    type Site = Inst;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (phi, _) = cx.local(self.result_id).filter(|&(inst, _)| m.op(inst) == Op::Phi)?;
        super::is_permutation(&self.permutation, m.args(phi).len() / 2).then_some(phi)
    }

    fn apply(&self, cx: &mut Context, phi: Self::Site) {
        let m = &mut cx.module;
        let pairs =
            self.permutation.iter().flat_map(|&index| &m.args(phi)[2 * index as usize..][..2]);
        m.set_args(phi, &pairs.copied().collect::<Ids>());
    }

    fn describe(&self) -> String {
        format!("put the pairs of phi %{} in the order {:?}", self.result_id, self.permutation)
    }
}
