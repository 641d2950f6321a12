//! Reading a module in any of the forms that we accept.

use std::path::Path;

use anyhow::{Context as _, Result, bail};

use super::{files, hexadecimal};

/// The binary form of the module in a file, or on standard input for `-`. It is not yet checked.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let bytes = if files::is_standard_stream(path) {
        files::read_standard_input()?
    } else {
        files::read(path)?
    };
    to_binary(bytes).with_context(|| format!("'{}' is not a SPIR-V module", path.display()))
}

fn to_binary(bytes: Vec<u8>) -> Result<Vec<u8>> {
    let magic = [spirv::MAGIC_NUMBER.to_le_bytes(), spirv::MAGIC_NUMBER.to_be_bytes()];
    if bytes.is_empty() || magic.iter().any(|magic| bytes.starts_with(magic)) {
        return Ok(bytes);
    }
    let text = files::text(&bytes);
    // `glslangValidator -x` opens with a comment.
    let content = files::without_comment_lines(&text);
    if hexadecimal::is_hexadecimal(&content) {
        hexadecimal::decode(&content)
    } else if text.contains("OpCapability") || text.contains("OpMemoryModel") {
        bail!("it is assembly text; assemble it first, with `spirv-as FILE -o module.spv`")
    } else if text.contains("#version") || text.contains("void main") {
        bail!("it is GLSL source; compile it first, with `glslangValidator -V FILE -o module.spv`")
    } else {
        bail!("it does not start with the SPIR-V magic number")
    }
}
