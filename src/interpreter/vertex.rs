//! Runs a vertex shader, once for each vertex.

use rustc_hash::FxHashMap;
use spirv::BuiltIn;

use super::program::Pin;
use super::run::{Halt, Run};
use crate::scene::attribute;
use crate::scene::number::Number;
use crate::scene::ports::Port;
use crate::scene::setup::Capture;
use crate::semantics::Value;

impl Run<'_> {
    pub fn capture_vertices(&mut self, count: u32, captures: &[Capture]) -> Result<(), Halt> {
        for (vertex, outputs) in self.vertices(count)?.into_iter().enumerate() {
            for capture in captures {
                let value = outputs
                    .get(&capture.port)
                    .copied()
                    .unwrap_or_else(|| self.unwritten(vertex as u32));
                let value = Value { bits: value.bits & capture.number.mask(), ..value };
                self.memories[capture.buffer].store(
                    capture.offset + vertex * capture.stride,
                    capture.number,
                    value,
                );
            }
        }
        Ok(())
    }

    /// The outputs of each vertex.
    pub fn vertices(&mut self, count: u32) -> Result<Vec<FxHashMap<Port, Value>>, Halt> {
        let mut invocations = self.invocations(1)?;
        self.order.subgroup_size = 1;
        let run_one = |vertex| {
            self.order.begin_workgroup(vertex, 1);
            invocations[0].restart(self.program, vertex);
            self.feed(&mut invocations[0], |run, pin| run.vertex_input(pin, vertex))?;
            self.run_group(&mut invocations)?;
            let output = |pin: &Pin| (pin.wire.port, self.output(&invocations[0], pin.slot));
            Ok(self.program.outputs.iter().map(output).collect())
        };
        (0..count).map(run_one).collect()
    }

    fn vertex_input(&self, pin: Pin, vertex: u32) -> Option<Value> {
        match pin.wire.port {
            Port::Location { location, component } => {
                let number = Number::of(pin.wire.numeric)?;
                Some(Value::exact(number.encode(attribute(number, location, component, vertex))))
            }
            Port::BuiltIn { number, index } => match BuiltIn::from_u32(number)? {
                BuiltIn::VertexIndex => Some(Value::exact(vertex.into())),
                BuiltIn::InstanceIndex
                | BuiltIn::BaseVertex
                | BuiltIn::BaseInstance
                | BuiltIn::DrawIndex => Some(Value::ZERO),
                built_in => self.common_input(built_in, index, 0),
            },
        }
    }
}
