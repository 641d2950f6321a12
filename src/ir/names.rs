//! Readable names for ids in assembly text, such as `%v4float` and `%uint_3`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::disassemble::enumerant;
use super::{Decoration, Id, Inst, Module, Op, OperandKind, Scalar, literal_string};

/// A name that is longer helps nobody, and those of nested types would grow without bound.
const LONGEST: usize = 40;

/// The default has none, so each id shows as its number.
#[derive(Default)]
pub(super) struct Names(FxHashMap<Id, String>);

impl Names {
    pub(super) fn of(module: &Module) -> Self {
        let (mut names, mut taken) = (Self::default(), FxHashSet::default());
        for inst in module.all_insts().into_iter().filter(|&inst| module.id(inst) != 0) {
            let id = module.id(inst);
            let wanted = given_name(module, id).or_else(|| names.description(module, inst));
            let Some(wanted) = wanted.filter(|name| name.len() <= LONGEST) else { continue };
            let mut name = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            // A number is the name of another id.
            while name.parse::<u64>().is_ok() || !taken.insert(name.clone()) {
                name = format!("{name}_{id}");
            }
            names.0.insert(id, name);
        }
        names
    }

    pub(super) fn show(&self, id: Id) -> String {
        format!("%{}", self.name(id))
    }

    fn name(&self, id: Id) -> String {
        self.0.get(&id).cloned().unwrap_or_else(|| id.to_string())
    }

    fn description(&self, module: &Module, inst: Inst) -> Option<String> {
        let (id, ty) = (module.id(inst), module.ty(inst));
        Some(match (module.op(inst), module.args(inst)) {
            (Op::TypeInt | Op::TypeFloat, &[width, ..]) => {
                let sort = match module.numeric(id)?.scalar {
                    Scalar::Int { signed: true } => "int",
                    Scalar::Int { signed: false } => "uint",
                    _ => "float",
                };
                if width == 32 { sort.to_owned() } else { format!("{sort}{width}") }
            }
            (Op::TypeVector, &[lane, count]) => format!("v{count}{}", self.name(lane)),
            (Op::TypeMatrix, &[column, count]) => format!("mat{count}{}", self.name(column)),
            (Op::TypeArray | Op::TypeRuntimeArray, &[element, ..]) => {
                format!("array_{}", self.name(element))
            }
            (Op::TypePointer, &[class, pointee]) => {
                format!(
                    "ptr_{}_{}",
                    enumerant(OperandKind::StorageClass, class)?,
                    self.name(pointee)
                )
            }
            (Op::TypeFunction, &[returned, ..]) => format!("fn_{}", self.name(returned)),
            (op, _) if op.is_type() => format!("{op:?}").strip_prefix("Type")?.to_lowercase(),
            (Op::ConstantTrue, _) => "true".to_owned(),
            (Op::ConstantFalse, _) => "false".to_owned(),
            (Op::ConstantNull, _) => format!("null_{}", self.name(ty)),
            (Op::Undef, _) => format!("undef_{}", self.name(ty)),
            (Op::Constant, words) => {
                let number = module.spell_number(ty, words)?.replace('-', "n");
                format!("{}_{}", self.name(ty), number.trim_end_matches(".0"))
            }
            _ => {
                let built_in = module.decoration_value(id, Decoration::BuiltIn)?;
                enumerant(OperandKind::BuiltIn, built_in)?.to_string()
            }
        })
    }
}

/// From an OpName or an OpEntryPoint.
fn given_name(module: &Module, id: Id) -> Option<String> {
    let names = module.notes(id).filter_map(|note| match (module.op(note.inst), note.index) {
        (Op::Name, 0) | (Op::EntryPoint, 1) => Some(&module.args(note.inst)[note.index + 1..]),
        _ => None,
    });
    names.map(literal_string).find(|name| !name.is_empty())
}
