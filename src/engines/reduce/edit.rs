//! The ways to make a module smaller.

use std::hash::{DefaultHasher, Hash as _, Hasher as _};

use crate::ir::{Id, Ids, Inst, Module, Owner};

/// A change at an instruction. Any set of edits can be made together: where two clash, the first
/// wins.
#[derive(Clone, Debug)]
pub(super) struct Edit {
    pub at: Inst,
    pub change: Change,
}

#[derive(Clone, Debug, Hash)]
pub(super) enum Change {
    /// Removes an instruction, or the function, block or entry point that it begins. What used its
    /// result gets a constant instead, or goes too.
    Delete,
    /// Removes a value, and gives its users this other one.
    ReplaceBy(Id),
    /// Removes a value, and gives its users an OpUndef.
    Undefine,
    /// Removes a value, and gives its users a specialization constant that holds what it did.
    Specialise,
    /// Makes an OpConstantNull of a constant that is built from others.
    Nullify,
    /// Gives an access chain a variable of its own to stand for.
    Localise,
    /// Makes a load through an access chain an extraction, from this value or from all that this
    /// pointer leads to.
    ExtractFrom(Id),
    SetOperands(Ids),
    /// Gives the targets of a decoration group its decorations.
    Ungroup,

    /// Makes a terminator a plain branch to this label.
    Jump(Id),
    /// Removes the cases of a switch that lead to this label.
    DropCase(Id),
    /// Makes the loop of a merge instruction run once.
    Unloop,
    /// Appends the block of a terminator to its only predecessor.
    Join,
    /// Leads all branches past a block that holds only this branch.
    Bypass,

    /// Puts the body of a function in the place of each call.
    Inline,
    DropParameter,
    /// Makes a function return nothing.
    DropResult,

    /// Takes a member from a struct type, or the last lane from vector types.
    DropMember(u32),
    /// Puts this one member of a composite type in the place of the whole.
    Unwrap(u32),
    /// Uses this earlier type instead.
    MergeInto(Id),
}

impl Change {
    pub(super) fn at(self, at: Inst) -> Edit {
        Edit { at, change: self }
    }
}

/// Whether an edit takes with it all that only its instruction needed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    Deep,
    /// For a test that needs an operand but not its user.
    Shallow,
}

impl Edit {
    /// False once another edit has removed the instruction.
    pub(super) fn is_possible(&self, module: &Module) -> bool {
        module.owner(self.at) != Owner::Removed
    }

    /// Recognises the edit in a later module, for as long as its instruction stays the same.
    pub(super) fn fingerprint(&self, module: &Module, reach: Reach) -> u64 {
        let at = self.at;
        // An instruction without a result is told from its twins by its block.
        let block = module.block_of(at).filter(|_| module.id(at) == 0);
        let place = (module.id(at), block.map(|block| module.label(block)));
        let mut hasher = DefaultHasher::new();
        (&self.change, reach, place, module.op(at) as u32, module.args(at)).hash(&mut hasher);
        hasher.finish()
    }
}
