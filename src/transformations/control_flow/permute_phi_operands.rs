//! `OpPhi %t %x %left %y %right` becomes `OpPhi %t %y %right %x %left`.

use crate::transformations::prelude::*;

impl Transform for PermutePhiOperands {
    type Site = Inst;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let phi = cx.local_op(self.result_id, Op::Phi)?;
        is_permutation(&self.permutation, m.phi_pairs(phi).len()).then_some(phi)
    }

    fn apply(&self, cx: &mut Context, phi: Self::Site) {
        let m = &mut cx.module;
        let pairs = self.permutation.iter().flat_map(|&index| m.phi_pairs(phi)[index as usize]);
        m.set_args(phi, &pairs.collect::<Ids>());
    }

    fn describe(&self) -> String {
        format!("put the pairs of phi %{} in the order {:?}", self.result_id, self.permutation)
    }
}
