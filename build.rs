//! Generates the messages and their JSON mapping from `proto/`, without `protoc`, and lists the
//! corpus to build in.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use protox::prost_reflect::{DescriptorPool, Kind};
use syn::{Item, parse_quote};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=proto");
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_source_info(true).open_file("spirv_fuzz.proto")?;
    let schema = compiler.file_descriptor_set();

    let mut json = pbjson_build::Builder::new();
    for file in &schema.file {
        json.register_file_descriptor(file.clone());
    }
    json.build(&[".spvtools"])?;

    // Later releases add kinds, which must not break a user's `match`.
    prost_build::Config::new().enum_attribute(".", "#[non_exhaustive]").compile_fds(schema)?;

    let folder = env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?;
    let id_fields = id_fields(&compiler.descriptor_pool()).ok_or("the schema is incomplete")?;
    fs::write(Path::new(&folder).join("id_fields.rs"), format!("&{id_fields:?}"))?;
    fs::write(Path::new(&folder).join("corpus.rs"), embedded_corpus()?)?;
    spread_over_modules(&Path::new(&folder).join("spvtools.fuzz.protobufs.rs"), "message")?;
    spread_over_modules(&Path::new(&folder).join("spvtools.fuzz.protobufs.serde.rs"), "json")
}

/// An expression for `src/corpus.rs`, with each module of `fuzz_corpus/` and its facts.
fn embedded_corpus() -> Result<String, Box<dyn Error>> {
    println!("cargo:rerun-if-changed=fuzz_corpus");
    let mut names = Vec::new();
    for entry in fs::read_dir("fuzz_corpus")? {
        names.extend(entry?.file_name().to_string_lossy().strip_suffix(".spv").map(str::to_owned));
    }
    names.sort();
    let entry = |name: &String| {
        let path =
            |end| format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/fuzz_corpus/{name}.{end}\")");
        let has_facts = Path::new(&format!("fuzz_corpus/{name}.facts")).exists();
        let facts =
            if has_facts { format!("include_str!({})", path("facts")) } else { "\"{}\"".into() };
        format!(
            "Embedded {{ name: {name:?}, module: include_bytes!({}), facts: {facts} }},",
            path("spv")
        )
    };
    Ok(format!("&[{}]", String::from_iter(names.iter().map(entry))))
}

/// The paths from a step to its ids, in JSON names, such as `store.valueId`; sorted.
fn id_fields(pool: &DescriptorPool) -> Option<Vec<String>> {
    let literal = pool.get_extension_by_name("spvtools.fuzz.protobufs.literal")?;
    let step = pool.get_message_by_name("spvtools.fuzz.protobufs.Transformation")?;
    let (mut paths, mut pending) = (Vec::new(), vec![(String::new(), step)]);
    while let Some((prefix, message)) = pending.pop() {
        for field in message.fields().filter(|field| !field.options().has_extension(&literal)) {
            let path = format!("{prefix}{}", field.json_name());
            match field.kind() {
                Kind::Uint32 => paths.push(path),
                Kind::Message(inner) => pending.push((path + ".", inner)),
                _ => {}
            }
        }
    }
    paths.sort();
    Some(paths)
}

/// Gives each struct and impl of a generated file a private module, and re-exports it.
///
/// rustc optimises a module as one unit, and counts a method to the module of its type. With all
/// messages in one, an edit to any `impl Transform` would rebuild every kind and all this code.
fn spread_over_modules(path: &Path, prefix: &str) -> Result<(), Box<dyn Error>> {
    let mut file = syn::parse_file(&fs::read_to_string(path)?)?;
    for (index, item) in std::mem::take(&mut file.items).into_iter().enumerate() {
        let module: syn::Ident = syn::parse_str(&format!("{prefix}{index}"))?;
        if let Item::Struct(message) = &item {
            let name = &message.ident;
            file.items.push(parse_quote! { pub use #module::#name; });
        }
        file.items.push(match item {
            Item::Struct(_) | Item::Impl(_) => parse_quote! {
                mod #module {
                    #[allow(unused_imports)]
                    use super::*;
                    #item
                }
            },
            other => other,
        });
    }
    Ok(fs::write(path, prettyplease::unparse(&file))?)
}
