//! The forms of a module's file: binary, hexadecimal, assembly and GLSL.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};

use super::{files, hexadecimal, input_files, source_text};
use crate::ir::Module;

/// The extensions by which glslang knows the stages.
const STAGES: [&str; 14] = [
    "vert", "tesc", "tese", "geom", "frag", "comp", "mesh", "task", "rgen", "rint", "rahit",
    "rchit", "rmiss", "rcall",
];

pub(super) const AMBER_ADVICE: &str = "it is an Amber script; run it with `amber`, or save one of \
    its shaders as a file of its own, such as a.spvasm or a.comp";

/// What a file's name says that it holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Binary,
    Assembly,
    Glsl { stage: &'static str },
}

impl Form {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let inner_stage = stage(&path.with_extension(""));
        match files::extension(path).as_str() {
            "spv" => Some(Self::Binary),
            "spvasm" => Some(Self::Assembly),
            // GraphicsFuzz writes `a.frag.asm`.
            "asm" => inner_stage.and(Some(Self::Assembly)),
            "glsl" => inner_stage.map(|stage| Self::Glsl { stage }),
            _ => stage(path).map(|stage| Self::Glsl { stage }),
        }
    }
}

fn stage(path: &Path) -> Option<&'static str> {
    let extension = files::extension(path);
    STAGES.into_iter().find(|stage| *stage == extension)
}

/// The names that files beside a shader extend, the nearest first: `a.frag` and `a`, for `a.frag`
/// and for `a.frag.spv` alike.
pub(crate) fn stems(path: &Path) -> Vec<PathBuf> {
    let longest = if stage(path).is_some() { path.to_owned() } else { path.with_extension("") };
    let without_stage = stage(&longest).map(|_| longest.with_extension(""));
    [longest].into_iter().chain(without_stage).collect()
}

/// What to write at `path` for a binary module: text if the name asks for it.
pub(crate) fn encode<'a>(path: &Path, module: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    Ok(match Form::of(path) {
        Some(Form::Assembly) => {
            let cannot =
                || format!("cannot write '{}' as text; end its name in .spv", path.display());
            Module::from_bytes(module).with_context(cannot)?.assembly().into_bytes().into()
        }
        _ => module.into(),
    })
}

/// The binary form of the module in a file, or on standard input for `-`. It is not yet checked.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let bytes = if files::is_standard_stream(path) {
        input_files::record(Path::new("/dev/stdin"));
        files::read_standard_input()?
    } else {
        input_files::read(path)?
    };
    let magic = [spirv::MAGIC_NUMBER.to_le_bytes(), spirv::MAGIC_NUMBER.to_be_bytes()];
    if bytes.is_empty() || magic.iter().any(|magic| bytes.starts_with(magic)) {
        return Ok(bytes);
    }
    let (text, name) = (files::text(&bytes), path.display());
    match Form::of(path) {
        Some(Form::Assembly) => {
            source_text::assemble(&text).with_context(|| format!("cannot assemble '{name}'"))
        }
        Some(Form::Glsl { stage }) => source_text::compile(&text, stage, path)
            .with_context(|| format!("cannot compile '{name}'")),
        _ => decode(&text).with_context(|| format!("'{name}' is not a SPIR-V module")),
    }
}

/// It holds assembly or GLSL too, but no other name makes the whole of it a shader.
fn is_amber_script(text: &str) -> bool {
    let opens_shader = |line: &str| {
        line.starts_with("SHADER ") || line.starts_with('[') && line.contains(" shader")
    };
    text.starts_with("#!amber") || text.lines().any(opens_shader)
}

fn decode(text: &str) -> Result<Vec<u8>> {
    // `glslangValidator -x` opens with a comment.
    let content = files::without_comment_lines(text);
    if hexadecimal::is_hexadecimal(&content) {
        hexadecimal::decode(&content)
    } else if is_amber_script(text) {
        bail!("{AMBER_ADVICE}")
    } else if text.contains("OpCapability") || text.contains("OpMemoryModel") {
        bail!("it is assembly text; end its name in .spvasm, or assemble it with `spirv-as`")
    } else if text.contains("#version") || text.contains("void main") {
        bail!(
            "it is GLSL source; end its name in its stage, such as .frag or .comp, or compile it \
            with `glslangValidator -V`"
        )
    } else {
        bail!("it does not start with the SPIR-V magic number")
    }
}
