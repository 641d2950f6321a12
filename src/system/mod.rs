//! Files and child processes. Nothing here prints.

pub(crate) mod donor_list;
pub(crate) mod files;
mod hexadecimal;
pub(crate) mod interrupt;
mod json_layout;
pub(crate) mod messages;
pub(crate) mod module_file;
pub(crate) mod process;
pub(crate) mod test_command;
pub(crate) mod validator;
pub(crate) mod variant_files;
