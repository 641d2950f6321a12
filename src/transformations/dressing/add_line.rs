//! Puts `OpLine %file 3 7`, or `OpNoLine`, before an instruction.

use crate::transformations::prelude::*;

impl Transform for AddLine {
    type Site = Inst;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        require!(self.file_id == 0 || cx.module.op_of(self.file_id) == Op::String);
        cx.locate_gap(self.insert_before)
    }

    fn apply(&self, cx: &mut Context, at: Self::Site) {
        match self.file_id {
            0 => cx.module.attach(at, Op::NoLine, [0, 0], &[]),
            file => cx.module.attach(at, Op::Line, [0, 0], &[file, self.line, self.column]),
        }
    }

    fn describe(&self) -> String {
        match self.file_id {
            0 => format!("end the line before {}", place(self.insert_before)),
            file => {
                format!("put line {} of %{file} before {}", self.line, place(self.insert_before))
            }
        }
    }
}
