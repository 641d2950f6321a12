//! Completes a fragment of SPIR-V assembly to a module.
//!
//! Instructions are separated by line ends or `;`, and are sorted into their sections. Those that
//! belong in a block, and are not between `OpFunction` and `OpFunctionEnd`, form the body of `%main`,
//! which starts with `%entry = OpLabel` and gets an `OpReturn` if its last block is open. `%main`
//! is a compute entry point, unless the fragment has an `OpEntryPoint` of its own. An instruction
//! whose name starts with `%trailer` stays behind the function that it follows.
//!
//! These names are declared on first use, by the fragment, a fact or a step:
//! `%void`, `%bool`, `%int`, `%uint`, `%float`, `%long`, `%ulong`, `%short`, `%ushort`, `%half`,
//! `%double`; `%v3int`, `%m2v3float`, `%a4int` (vector, matrix, array); `%Function_int` (pointer);
//! `%fn_void`, `%fn_int_float` (function type, result first); `%true`, `%false`, `%int_7`,
//! `%int_n7`, `%float_2`; `%v3int_7` (all components 7); `%null_int`, `%undef_int`.
//! A line of names alone, such as `%true %false`, only declares them.

use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    Modes,
    Sources,
    Names,
    Annotations,
    Globals,
    Main,
    Functions,
}

pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', ';']).map(str::trim).filter(|line| !line.is_empty())
}

pub fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == '%'))
        .filter(|word| word.starts_with('%'))
}

fn opcode(line: &str) -> &str {
    line.split_whitespace().find(|word| word.starts_with("Op")).unwrap_or("")
}

fn result(line: &str) -> Option<&str> {
    line.split_once(" = ").map(|(name, _)| name)
}

/// Where an instruction that is not inside an explicit function belongs.
pub fn section(line: &str) -> Section {
    let op = opcode(line);
    match op {
        "OpCapability" => Section::Capabilities,
        "OpExtension" => Section::Extensions,
        "OpExtInstImport" => Section::Imports,
        "OpMemoryModel" => Section::MemoryModel,
        "OpEntryPoint" => Section::EntryPoints,
        "OpExecutionMode" | "OpExecutionModeId" => Section::Modes,
        "OpString" | "OpSource" => Section::Sources,
        "OpName" | "OpMemberName" => Section::Names,
        "OpVariable" if line.split_whitespace().nth(4) != Some("Function") => Section::Globals,
        "OpUndef" => Section::Globals,
        "OpExtInst" if is_global_debug_instruction(line) => Section::Globals,
        _ if op.contains("Decorat") || op.starts_with("OpAlias") => Section::Annotations,
        _ if ["OpType", "OpConstant", "OpSpecConstant"].iter().any(|p| op.starts_with(p)) => {
            Section::Globals
        }
        _ => Section::Main,
    }
}

fn is_global_debug_instruction(line: &str) -> bool {
    let local = ["Scope", "NoScope", "Line", "NoLine", "Declare", "Value", "FunctionDefinition"];
    let name = line.split_whitespace().nth(5).and_then(|name| name.strip_prefix("Debug"));
    name.is_some_and(|name| !local.contains(&name))
}

/// The declaration that a conventional name stands for.
fn conventional(name: &str) -> Option<String> {
    let fixed = match name {
        "void" => "OpTypeVoid",
        "bool" => "OpTypeBool",
        "short" => "OpTypeInt 16 1",
        "ushort" => "OpTypeInt 16 0",
        "int" => "OpTypeInt 32 1",
        "uint" => "OpTypeInt 32 0",
        "long" => "OpTypeInt 64 1",
        "ulong" => "OpTypeInt 64 0",
        "half" => "OpTypeFloat 16",
        "float" => "OpTypeFloat 32",
        "double" => "OpTypeFloat 64",
        "true" => "OpConstantTrue %bool",
        "false" => "OpConstantFalse %bool",
        _ => "",
    };
    if !fixed.is_empty() {
        return Some(fixed.to_owned());
    }
    let Some((head, tail)) = name.split_once('_') else {
        let (shape, count, element) = composite(name)?;
        return Some(match shape {
            "v" => format!("OpTypeVector %{element} {count}"),
            "m" => format!("OpTypeMatrix %{element} {count}"),
            _ => format!("OpTypeArray %{element} %uint_{count}"),
        });
    };
    match head {
        "fn" => Some(format!("OpTypeFunction %{}", tail.replace('_', " %"))),
        "null" => Some(format!("OpConstantNull %{tail}")),
        "undef" => Some(format!("OpUndef %{tail}")),
        _ if head.starts_with(char::is_uppercase) => Some(format!("OpTypePointer {head} %{tail}")),
        _ => {
            conventional(head)?;
            let value: i64 = tail.replace('n', "-").parse().ok()?;
            Some(match composite(head) {
                Some((_, count, element)) => {
                    let constituents = format!(" %{element}_{tail}").repeat(count);
                    format!("OpConstantComposite %{head}{constituents}")
                }
                None => format!("OpConstant %{head} {value}"),
            })
        }
    }
}

/// Splits `v3int` into `v`, 3 and `int`.
fn composite(name: &str) -> Option<(&str, usize, &str)> {
    let (shape, rest) = name.split_at_checked(1)?;
    let (count, element) = rest.split_at(rest.find(char::is_alphabetic)?);
    ["v", "m", "a"].contains(&shape).then_some((shape, count.parse().ok()?, element))
}

struct Builder<'a> {
    declared: BTreeSet<&'a str>,
    generated: BTreeSet<String>,
    lines: Vec<(Section, String)>,
}

impl Builder<'_> {
    fn declare_names_in(&mut self, text: &str) {
        for name in names(text) {
            if let Some(declaration) = conventional(&name[1..])
                && !self.declared.contains(name)
                && self.generated.insert(name.to_owned())
            {
                self.declare_names_in(&declaration);
                self.lines.push((Section::Globals, format!("{name} = {declaration}")));
            }
        }
    }

    fn add(&mut self, section: Section, text: &str) {
        self.declare_names_in(text);
        let instructions = lines(text).filter(|line| !opcode(line).is_empty());
        self.lines.extend(instructions.map(|line| (section, line.to_owned())));
    }
}

/// The whole module for `fragment`, with the conventional names that occur in `mentions`.
pub fn complete(fragment: &str, mentions: &str) -> String {
    let declared = lines(fragment).filter_map(result).collect();
    let mut module = Builder { declared, generated: BTreeSet::new(), lines: Vec::new() };
    let mut placed = Vec::new();
    let mut in_function = false;
    for line in lines(fragment) {
        in_function |= opcode(line) == "OpFunction";
        let stays = in_function || line.starts_with("%trailer");
        let section = if stays { Section::Functions } else { section(line) };
        placed.push((section, line));
        in_function &= opcode(line) != "OpFunctionEnd";
    }
    // Globals go first, so that a generated name can build on any of them.
    placed.sort_by_key(|&(section, _)| (section != Section::Globals, section));
    let has = |wanted| placed.iter().any(|&(section, _)| section == wanted);
    let has_own_main = module.declared.contains("%main");

    if !fragment.contains("OpCapability Kernel") {
        module.add(Section::Capabilities, "OpCapability Shader");
    }
    if !has(Section::MemoryModel) {
        module.add(Section::MemoryModel, "OpMemoryModel Logical GLSL450");
    }
    if !has(Section::EntryPoints) {
        module.add(Section::EntryPoints, "OpEntryPoint GLCompute %main \"main\"");
        module.add(Section::Modes, "OpExecutionMode %main LocalSize 1 1 1");
    }
    if !has_own_main {
        module.add(Section::Main, "%main = OpFunction %void None %fn_void; %entry = OpLabel");
    }
    for &(section, line) in &placed {
        module.add(section, line);
    }
    if !has_own_main {
        let last = module.lines.iter().rfind(|(section, _)| *section == Section::Main).unwrap();
        let closers = "OpReturn OpBranch OpBranchConditional OpSwitch OpKill OpUnreachable \
                       OpTerminateInvocation OpIgnoreIntersectionKHR OpTerminateRayKHR \
                       OpEmitMeshTasksEXT";
        if !closers.split(' ').any(|op| op == opcode(&last.1)) {
            module.add(Section::Main, "OpReturn");
        }
        module.add(Section::Main, "OpFunctionEnd");
    }
    module.declare_names_in(mentions);
    module.lines.sort_by_key(|&(section, _)| section);
    module.lines.into_iter().map(|(_, line)| line + "\n").collect()
}
