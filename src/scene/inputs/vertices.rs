//! Makes the results of a vertex shader: each output that it writes, at each vertex.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::Builder;
use super::defaults::VERTEX_COUNT;
use crate::ir::{EntryPoint, Id, StorageClass, opcodes};
use crate::scene::number::Number;
use crate::scene::output::{Field, Layout};
use crate::scene::ports::{Port, wires};
use crate::scene::setup::{Buffer, Capture, Resource, Work};

impl Builder<'_> {
    pub(super) fn add_vertices(&mut self, entry_point: &EntryPoint) -> Result<Work> {
        let mut written = BTreeMap::new();
        for output in self.interface(entry_point, StorageClass::Output) {
            for wire in wires(self.module, &self.constants, output.id, output.pointee)? {
                if self.reaches(output.id, wire.member) {
                    let number = Number::of(wire.numeric);
                    written.insert(wire.port, number.context("an output is not a number")?);
                }
            }
        }
        let written: Vec<(Port, Number)> = written.into_iter().collect();
        let mut captures = Vec::new();
        for group in written.chunk_by(|(a, _), (b, _)| a.group() == b.group()) {
            // Room for the widest number keeps every one aligned.
            let stride = 8 * group.len();
            let bytes = vec![0; stride * VERTEX_COUNT as usize];
            let field = |(index, &(_, number))| Field { offset: 8 * index, number };
            let fields =
                group.iter().cycle().take(bytes.len() / 8).enumerate().map(field).collect();
            let buffer = self.add_buffer(Buffer { bytes, ..Buffer::default() })?;
            self.add_result(Resource::Buffer(buffer), group[0].0.group(), Layout::Fields(fields));
            for (index, &(port, number)) in group.iter().enumerate() {
                captures.push(Capture { port, number, buffer, offset: 8 * index, stride });
            }
        }
        Ok(Work::Vertices { count: VERTEX_COUNT, captures })
    }

    /// Whether the code touches a variable, or this member of it. Front ends declare all of
    /// `gl_PerVertex`, whatever the shader writes.
    fn reaches(&self, variable: Id, member: Option<u32>) -> bool {
        let module = self.module;
        let mut uses = module.uses(variable).filter(|used| module.block_of(used.inst).is_some());
        uses.any(|used| {
            match (opcodes::is_access_chain(module.op(used.inst)), module.args(used.inst)) {
                (true, &[_base, first, ..]) if member.is_some() => {
                    self.constants.count(first).ok() == member
                }
                _ => !module.is_debug_info(used.inst),
            }
        })
    }
}
