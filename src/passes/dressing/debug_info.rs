//! Debug information as a front end writes it, for a source that never was.

use rustc_hash::FxHashMap;

use crate::passes::prelude::*;
use crate::transformations::dressing::debug_info::{Debug, OPENCL_SET, SHADER_SET};

/// A large module gets information for only so many of each.
const MOST_FUNCTIONS: usize = 6;
const MOST_BLOCKS: usize = 40;
const MOST_VARIABLES: usize = 10;
const MOST_MEMBERS: usize = 6;
/// A deeper part of a type is described as a word.
const MOST_DEPTH: u32 = 3;

#[derive(Clone, Copy)]
enum Arg {
    Id(Id),
    /// A literal in OpenCL's set, and a constant in the other.
    Number(u32),
    Constant(u32),
}
use Arg::{Constant, Number};

const COLUMN: Arg = Number(0);
const PUBLIC: Arg = Number(3);

/// A lexical scope, and the call that it was inlined at, if any.
type Scope = (Id, Option<Id>);

struct Writer<'r, 'a> {
    run: &'r mut Run<'a>,
    set: Id,
    is_opencl: bool,
    name: Arg,
    source: Arg,
    unit: Id,
    types: FxHashMap<Id, Id>,
}

pub(in crate::passes) fn shader_debug_info(run: &mut Run) -> Option<()> {
    let mut writer = Writer::new(run, SHADER_SET)?;
    // A compiler that keeps its debug information in another file leaves only a note of that.
    if writer.chance(15) { writer.identify_build() } else { writer.describe_module() }
}

pub(in crate::passes) fn opencl_debug_info(run: &mut Run) -> Option<()> {
    Writer::new(run, OPENCL_SET)?.describe_module()
}

impl<'r, 'a> Writer<'r, 'a> {
    fn new(run: &'r mut Run<'a>, set_name: &str) -> Option<Self> {
        let (set, name) = (run.import(set_name)?, Arg::Id(run.string("item")?));
        let (is_opencl, types) = (set_name == OPENCL_SET, FxHashMap::default());
        Some(Self { run, set, is_opencl, name, source: name, unit: 0, types })
    }

    fn identify_build(&mut self) -> Option<()> {
        let flags = Number(self.run.random.range(0..=1));
        self.global(Debug::BuildIdentifier, &[self.name, flags]);
        self.global(Debug::StoragePath, &[self.name]).map(drop)
    }

    fn add(&mut self, kind: Debug, args: &[Arg], at: Option<Inst>) -> Option<Id> {
        let (mut operand_id, mut literal) = (Vec::new(), Vec::new());
        for &arg in args {
            match arg {
                Arg::Id(id) => operand_id.push(id),
                Number(value) if self.is_opencl => literal.push(value),
                Number(value) | Constant(value) => {
                    operand_id.push(self.run.number(Numeric::UINT, value.into())?)
                }
            }
        }
        let (set_id, number) = (self.set, kind as u32);
        let insert_before = at.and_then(|at| describe(self.run.module(), at));
        self.run.define(|fresh_id| AddNonSemanticInstruction {
            fresh_id,
            set_id,
            number,
            operand_id,
            literal,
            insert_before,
        })
    }

    fn global(&mut self, kind: Debug, args: &[Arg]) -> Option<Id> {
        self.add(kind, args, None)
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.run.random.chance(percent)
    }

    fn line(&mut self) -> Arg {
        Number(self.run.random.range(1..=12))
    }

    fn type_of(&mut self, ty: Id, depth: u32) -> Option<Arg> {
        if let Some(&known) = self.types.get(&ty) {
            return Some(Arg::Id(known));
        }
        let (m, line) = (self.run.module(), Number(1));
        let (op, count, members) = (m.op_of(ty), m.member_count(ty), m.args_of(ty).to_vec());
        let id = match (op, m.pointer(ty)) {
            (_, Some((_, pointee))) if depth == 0 => return self.type_of(pointee, 1),
            (Op::TypeVector, _) => {
                let lane = self.type_of(members[0], depth)?;
                self.global(Debug::TypeVector, &[lane, Number(count?)])?
            }
            (Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray, _) if depth < MOST_DEPTH => {
                let element = self.type_of(members[0], depth + 1)?;
                self.global(Debug::TypeArray, &[element, Constant(count.unwrap_or(1))])?
            }
            (Op::TypeStruct, _) if depth < MOST_DEPTH => {
                let (name, source, unit) = (self.name, self.source, Arg::Id(self.unit));
                let mut args =
                    vec![name, Number(1), source, line, COLUMN, unit, name, Constant(32), PUBLIC];
                // In OpenCL's set a member names its struct ahead, which no single step can do.
                for &member in members.iter().take(if self.is_opencl { 0 } else { MOST_MEMBERS }) {
                    let ty = self.type_of(member, depth + 1)?;
                    let own = [name, ty, source, line, COLUMN, Number(0), Constant(32), PUBLIC];
                    args.push(Arg::Id(self.global(Debug::TypeMember, &own)?));
                }
                self.global(Debug::TypeComposite, &args)?
            }
            _ => {
                let number = m.numeric(ty).unwrap_or(Numeric::UINT);
                let (encoding, width) = match number.scalar {
                    Scalar::Bool => (2, 32),
                    Scalar::Float => (3, number.width),
                    Scalar::Int { signed } => (if signed { 4 } else { 6 }, number.width),
                };
                let args = [self.name, Constant(width), Number(encoding), Number(0)];
                self.global(Debug::TypeBasic, &args[..if self.is_opencl { 3 } else { 4 }])?
            }
        };
        self.types.insert(ty, id);
        Some(Arg::Id(id))
    }

    fn describe_module(mut self) -> Option<()> {
        self.source = Arg::Id(self.global(Debug::Source, &[self.name])?);
        let language = Number(if self.run.random.coin() { 2 } else { 5 });
        self.unit =
            self.global(Debug::CompilationUnit, &[Number(1), Number(4), self.source, language])?;
        let mut variables = self.run.sites.variables.clone();
        self.run.random.shuffle(&mut variables);
        for variable in variables.into_iter().take(MOST_VARIABLES) {
            let (ty, line) = (self.type_of(self.run.module().type_of(variable), 0)?, self.line());
            let (name, unit) = (self.name, Arg::Id(self.unit));
            self.global(
                Debug::GlobalVariable,
                &[name, ty, self.source, line, COLUMN, unit, name, Arg::Id(variable), Number(8)],
            );
        }
        if !self.is_opencl && self.chance(30) {
            self.identify_build();
        }
        let mut functions = self.run.module().functions().to_vec();
        self.run.random.shuffle(&mut functions);
        for function in functions.into_iter().take(MOST_FUNCTIONS) {
            // Compilers wrap the user's code in functions that have no source.
            if self.chance(92) {
                self.describe_function(function);
            }
        }
        Some(())
    }

    /// Without `function`, it is one that has been inlined everywhere and has gone.
    fn function(&mut self, function: Option<Function>) -> Option<Id> {
        let void = self.run.module().find_type(Op::TypeVoid, &[])?;
        let returned = function.map_or(void, |function| self.run.module().return_type(function));
        let returned = if returned == void { Arg::Id(void) } else { self.type_of(returned, 0)? };
        let (ty, line) = (self.global(Debug::TypeFunction, &[PUBLIC, returned])?, self.line());
        let (name, unit) = (self.name, Arg::Id(self.unit));
        let mut args = vec![name, Arg::Id(ty), self.source, line, COLUMN, unit, name, PUBLIC, line];
        if self.is_opencl {
            let own = function.map(|function| self.run.module().function_id(function));
            args.push(Arg::Id(own.or_else(|| self.global(Debug::InfoNone, &[]))?));
        }
        self.global(Debug::Function, &args)
    }

    /// The function's own scope comes first.
    fn scopes(&mut self, described: Id) -> Option<Vec<Scope>> {
        let mut scopes = vec![(described, None)];
        for _ in 0..self.run.random.below(5) {
            let ((outer, call), line) = (self.run.random.pick(&scopes)?, self.line());
            scopes.push(if self.chance(60) {
                (
                    self.global(Debug::LexicalBlock, &[self.source, line, COLUMN, Arg::Id(outer)])?,
                    call,
                )
            } else {
                let args =
                    Vec::from_iter([line, Arg::Id(outer)].into_iter().chain(call.map(Arg::Id)));
                (self.function(None)?, Some(self.global(Debug::InlinedAt, &args)?))
            });
        }
        Some(scopes)
    }

    fn local_variable(&mut self, value: Id, (scope, _): Scope) -> Option<Arg> {
        let (ty, line) = (self.type_of(self.run.module().type_of(value), 0)?, self.line());
        let mut args = vec![self.name, ty, self.source, line, COLUMN, Arg::Id(scope), Number(4)];
        args.extend((self.run.module().op_of(value) == Op::FunctionParameter).then_some(Number(1)));
        self.global(Debug::LocalVariable, &args).map(Arg::Id)
    }

    fn gaps(&self, block: Block) -> Vec<Inst> {
        let m = self.run.module();
        m.insts(block).filter(|&inst| m.can_insert_before(inst)).collect()
    }

    fn describe_function(&mut self, function: Function) -> Option<()> {
        let m = self.run.module();
        let (id, is_entry_point) = (m.function_id(function), m.is_entry_point(function));
        let blocks = Vec::from_iter(m.blocks(function).take(MOST_BLOCKS));
        let entry = *blocks.first()?;
        let described = self.function(Some(function))?;
        if is_entry_point && !self.is_opencl && self.chance(50) {
            self.global(
                Debug::EntryPoint,
                &[Arg::Id(described), Arg::Id(self.unit), self.name, self.name],
            );
        }
        let (scopes, empty) =
            (self.scopes(described)?, Arg::Id(self.global(Debug::Expression, &[])?));
        let homes = Vec::from_iter(blocks.iter().map(|&block| {
            let scope = if block == entry { None } else { self.run.random.pick(&scopes) };
            (block, scope.unwrap_or(scopes[0]))
        }));
        self.describe_variables(function, &homes, empty);
        let values = self.run.random.pick(&[0, 30, 70])?;
        for &(block, scope) in &homes {
            if self.chance(values) {
                self.describe_value(block, scope, empty);
            }
        }
        if !self.is_opencl {
            let at = self.gaps(entry).first().copied();
            self.add(Debug::FunctionDefinition, &[Arg::Id(described), Arg::Id(id)], at);
        }
        homes.into_iter().for_each(|(block, scope)| _ = self.place_block(block, scope, &scopes));
        Some(())
    }

    /// A variable is declared at the function's start, or in any later block.
    fn describe_variables(
        &mut self,
        function: Function,
        homes: &[(Block, Scope)],
        empty: Arg,
    ) -> Option<()> {
        let m = self.run.module();
        let own = m.insts(homes[0].0).filter(|&inst| m.op(inst) == Op::Variable);
        let all = Vec::from_iter(m.parameters(function).chain(own).map(|inst| m.id(inst)));
        for id in all.into_iter().take(MOST_VARIABLES) {
            let (block, scope) =
                if self.chance(70) { homes[0] } else { self.run.random.pick(homes)? };
            let (gaps, variable) = (self.gaps(block), self.local_variable(id, scope)?);
            let at =
                if self.chance(70) { gaps.first().copied() } else { self.run.random.pick(&gaps) };
            let (kind, expression) = if self.run.module().pointer_of(id).is_none() {
                (Debug::Value, empty)
            } else if self.chance(90) {
                (Debug::Declare, empty)
            } else {
                let deref = self.global(Debug::Operation, &[Number(0)])?;
                (Debug::Value, Arg::Id(self.global(Debug::Expression, &[Arg::Id(deref)])?))
            };
            self.add_perhaps_in_own_scope(kind, &[variable, Arg::Id(id), expression], (at, scope));
        }
        Some(())
    }

    fn describe_value(&mut self, block: Block, scope: Scope, empty: Arg) -> Option<()> {
        let (gaps, (m, random)) = (self.gaps(block), self.run.module_and_random());
        let follows_value = |&at: &Inst| m.prev(at).is_some_and(|value| m.is_plain(m.ty(value)));
        let at = random.pick_from(gaps.into_iter().filter(follows_value))?;
        let value = m.id(m.prev(at)?);
        let variable = self.local_variable(value, scope)?;
        self.add_perhaps_in_own_scope(
            Debug::Value,
            &[variable, Arg::Id(value), empty],
            (Some(at), scope),
        )
    }

    /// Once a scope's code has been optimised away, only such an instruction is left of it.
    fn add_perhaps_in_own_scope(
        &mut self,
        kind: Debug,
        args: &[Arg],
        (at, (scope, call)): (Option<Inst>, Scope),
    ) -> Option<()> {
        if !self.chance(30) {
            return self.add(kind, args, at).map(drop);
        }
        let line = self.line();
        let inner =
            self.global(Debug::LexicalBlock, &[self.source, line, COLUMN, Arg::Id(scope)])?;
        self.enter((inner, call), at);
        self.add(kind, args, at);
        self.enter((scope, call), at)
    }

    fn enter(&mut self, (scope, call): Scope, at: Option<Inst>) -> Option<()> {
        let args = Vec::from_iter([scope].into_iter().chain(call).map(Arg::Id));
        self.add(Debug::Scope, &args, at).map(drop)
    }

    /// Gives a block its scope and a line, and perhaps others further down.
    fn place_block(&mut self, block: Block, own: Scope, scopes: &[Scope]) -> Option<()> {
        let gaps = self.gaps(block);
        let mut changes = vec![(*gaps.first()?, own)];
        while changes.len() < 4 && self.chance(30) {
            changes.push((self.run.random.pick(&gaps)?, self.run.random.pick(scopes)?));
        }
        for (at, scope) in changes {
            let is_gap = at != gaps[0] && self.chance(15);
            if is_gap {
                self.add(Debug::NoScope, &[], Some(at));
            } else {
                self.enter(scope, Some(at));
            }
            if !self.is_opencl && self.chance(50) {
                let line = self.line();
                let args = [self.source, line, line, COLUMN, COLUMN];
                let (kind, args) =
                    if is_gap { (Debug::NoLine, &[][..]) } else { (Debug::Line, &args[..]) };
                self.add(kind, args, Some(at));
            }
        }
        Some(())
    }
}
