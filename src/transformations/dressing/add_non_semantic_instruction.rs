//! Adds `%d = OpExtInst %void %set DebugValue %x_variable %x %empty`, or any other instruction of debug
//! information, or one of a set that no tool knows.

use std::iter::Peekable;
use std::slice::Iter;

use super::debug_info::{Debug, Home, OWN_SETS, Operand, Signature, TYPES};
use crate::transformations::prelude::*;

/// No instruction that we add needs more.
const MOST_OPERANDS: usize = 64;

pub(crate) struct Site {
    home: Home,
    /// It is absent among the globals.
    at: Option<Inst>,
    void: Id,
    args: Vec<u32>,
}

/// Takes a message's ids and literals in the order in which a signature asks for them.
struct Matcher<'a> {
    m: &'a Module,
    set: Id,
    is_opencl: bool,
    at: Option<Inst>,
    ids: Peekable<Iter<'a, Id>>,
    literals: Peekable<Iter<'a, u32>>,
    args: Vec<u32>,
}

impl Matcher<'_> {
    fn is_next_there(&mut self, operand: Operand) -> bool {
        match operand {
            Operand::Number(..) if self.is_opencl => self.literals.peek().is_some(),
            _ => self.ids.peek().is_some(),
        }
    }

    fn take(&mut self, operand: Operand) -> Option<()> {
        match operand {
            Operand::InShaderSet(_) if self.is_opencl => {}
            Operand::InOpenClSet(_) if !self.is_opencl => {}
            Operand::Optional(inner) if !self.is_next_there(*inner) => {}
            Operand::InShaderSet(inner)
            | Operand::InOpenClSet(inner)
            | Operand::Optional(inner) => {
                self.take(*inner)?;
            }
            Operand::Repeated(inner) => {
                while self.is_next_there(*inner) {
                    self.take(*inner)?;
                }
            }
            Operand::Number(least, most) if self.is_opencl => {
                self.args.push(*self.literals.next_if(|it| (least..=most).contains(it))?);
            }
            _ => {
                let id = *self.ids.next()?;
                require!(self.fits(operand, id));
                self.args.push(id);
            }
        }
        Some(())
    }

    fn is_one_of(&self, kinds: &[Debug], id: Id) -> bool {
        let (m, args) = (self.m, self.m.args_of(id));
        // A validator holds lines and columns to the text of a source that has one.
        let has_text = args.get(1) == Some(&(Debug::Source as u32)) && args.len() > 3;
        m.op_of(id) == Op::ExtInst
            && m.def(id).is_some_and(|it| m.owner(it) == Owner::Section(Section::Globals))
            && kinds.iter().any(|&kind| args.starts_with(&[self.set, kind as u32]))
            && !has_text
    }

    fn fits(&self, operand: Operand, id: Id) -> bool {
        let m = self.m;
        let is_here = || self.at.is_some_and(|at| m.operand_type(id, at).is_some());
        let is_own_variable = || m.op_of(id) == Op::Variable && m.home_of(id).is_some();
        match operand {
            Operand::Text => m.op_of(id) == Op::String,
            Operand::Number(least, most) => {
                word(m, id).is_some_and(|it| (least..=most).contains(&it))
            }
            Operand::Count => word(m, id).is_some_and(|count| count > 0),
            Operand::Of(kinds) => self.is_one_of(kinds, id),
            Operand::Returned => m.is_void(id) || self.is_one_of(TYPES, id),
            Operand::Described if self.is_opencl && self.is_one_of(&[Debug::InfoNone], id) => true,
            Operand::Described => {
                let is_defined = m.function(id).is_some_and(|function| m.entry(function).is_some());
                is_defined && !m.uses(id).any(|used| m.is_debug_info(used.inst))
            }
            Operand::Global => m.op_of(id) == Op::Variable && m.home_of(id).is_none(),
            Operand::Local => {
                let is_parameter =
                    m.op_of(id) == Op::FunctionParameter && m.pointer_of(id).is_some();
                is_here() && (is_own_variable() || is_parameter)
            }
            Operand::Known => is_here() && (m.is_plain(m.type_of(id)) || is_own_variable()),
            _ => false,
        }
    }
}

/// The value of a constant of the type that debug information has for numbers.
fn word(m: &Module, id: Id) -> Option<u32> {
    require!(m.op_of(id) == Op::Constant && m.numeric_of(id) == Some(Numeric::UINT));
    Some(m.arg_of(id, 0))
}

impl AddNonSemanticInstruction {
    fn as_debug_info(&self, m: &Module, at: Option<Inst>) -> Option<(Home, Vec<u32>)> {
        let (signature, is_opencl) =
            (Signature::of(self.number)?, m.ext_set(self.set_id) == ExtSet::OpenClDebug);
        require!(signature.is_in_opencl || !is_opencl);
        require!(at.is_none() == (signature.home == Home::Globals));
        let (ids, literals) = (self.operand_id.iter().peekable(), self.literal.iter().peekable());
        let (set, args) = (self.set_id, Vec::new());
        let mut matcher = Matcher { m, set, is_opencl, at, ids, literals, args };
        signature.operands.iter().try_for_each(|&operand| matcher.take(operand))?;
        require!(matcher.ids.next().is_none() && matcher.literals.next().is_none());
        let args = matcher.args;
        require!(match signature.kind {
            Debug::Line => {
                word(m, args[1]) <= word(m, args[2]) && word(m, args[3]) <= word(m, args[4])
            }
            Debug::FunctionDefinition => {
                let is_definition =
                    |used: Use| m.ext_inst(used.inst).is_some_and(|it| it.1 == self.number);
                m.block_of(at?) == m.entry(m.function(args[1])?)
                    && !m.uses(args[0]).any(is_definition)
            }
            _ => true,
        });
        Some((signature.home, args))
    }

    fn as_unknown(&self, m: &Module, at: Option<Inst>) -> Option<(Home, Vec<u32>)> {
        require!(literal_string(m.args_of(self.set_id)).starts_with(OWN_SETS));
        let fits = |&id: &Id| {
            let Some(inst) = m.def(id) else { return false };
            let is_global = m.owner(inst) == Owner::Section(Section::Globals);
            let is_value = m.is_plain(m.ty(inst)) && !m.is_for_some_stages(inst);
            // A function would use a variable through it, which its entry point may not list.
            let is_unknown = m.ext_inst(inst).is_some_and(|(set, _)| set == ExtSet::NonSemantic)
                && m.id_args(inst).all(|(_, operand)| m.op_of(operand) != Op::Variable);
            m.op(inst) == Op::String
                || is_global
                    && (is_value
                        || is_unknown
                        || m.is_plain(id)
                        || m.op(inst) == Op::Variable && at.is_none())
                || is_value && at.is_some_and(|at| m.operand_type(id, at).is_some())
        };
        require!(self.literal.is_empty() && self.operand_id.iter().all(fits));
        Some((if at.is_some() { Home::Block } else { Home::Globals }, self.operand_id.clone()))
    }
}

impl Transform for AddNonSemanticInstruction {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Site> {
        let m = &cx.module;
        require!(m.is_fresh(self.fresh_id) && self.operand_id.len() <= MOST_OPERANDS);
        let at = match self.insert_before {
            None => None,
            descriptor => Some(cx.locate_gap(descriptor)?),
        };
        let (home, operands) = match m.ext_set(self.set_id) {
            ExtSet::ShaderDebug | ExtSet::OpenClDebug => self.as_debug_info(m, at)?,
            ExtSet::NonSemantic => self.as_unknown(m, at)?,
            _ => return None,
        };
        let args = [vec![self.set_id, self.number], operands].concat();
        Some(Site { home, at, void: m.find_type(Op::TypeVoid, &[])?, args })
    }

    fn apply(&self, cx: &mut Context, Site { home, at, void, args }: Site) {
        let (m, id) = (&mut cx.module, self.fresh_id);
        match at {
            Some(at) if home == Home::Attached => m.attach(at, Op::ExtInst, [void, id], &args),
            Some(at) => _ = m.insert(at, Op::ExtInst, void, id, &args),
            None => _ = m.declare(Op::ExtInst, void, id, &args),
        }
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        let Self { fresh_id, set_id, number, .. } = self;
        let at =
            self.insert_before.map_or(String::new(), |it| format!(", before {}", place(Some(it))));
        format!(
            "add %{fresh_id}, instruction {number} of the set %{set_id} on {}{at}",
            list(&self.operand_id)
        )
    }
}
