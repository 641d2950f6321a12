//! Generates the messages and their JSON mapping from `proto/`, without `protoc`.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=proto");
    let schema = protox::compile(["spirv_fuzz.proto"], ["proto"])?;

    let mut json = pbjson_build::Builder::new();
    for file in &schema.file {
        json.register_file_descriptor(file.clone());
    }
    json.build(&[".spvtools"])?;

    // Later releases add kinds, which must not break a user's `match`.
    prost_build::Config::new().enum_attribute(".", "#[non_exhaustive]").compile_fds(schema)?;
    Ok(())
}
