//! Files and child processes. Nothing here prints.

pub(crate) mod clock;
pub(crate) mod companions;
pub(crate) mod donor_list;
pub(crate) mod files;
mod hexadecimal;
pub(crate) mod input_files;
pub(crate) mod interrupt;
pub(crate) mod janitor;
mod job_file;
pub(crate) mod messages;
pub(crate) mod module_file;
pub(crate) mod os;
pub(crate) mod process;
pub(crate) mod scene_file;
pub(crate) mod shader_search;
pub(crate) mod source_text;
pub(crate) mod test_command;
pub(crate) mod text;
pub(crate) mod validator;
pub(crate) mod variant_files;
