//! Finds wrong code in naga's way from SPIR-V to SPIR-V, with no process and no driver. Each input
//! is an ordinary module, and so is each failure. `docs/in-process.md` has the commands.

#![no_main]

use std::error::Error;
use std::sync::LazyLock;
use std::{env, panic};

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{back, front};
use spirv_fuzz::{GenerateOptions, Mutator, Shader, check};

/// Each has a file of naga, and a part of the message.
const KNOWN_PANICS: &[(&str, &str)] = &[
    ("front/spv/image.rs", "Required coordinate type should have been set up"),
    ("front/spv/next_block.rs", "assertion failed: prev.is_none()"),
    ("back/spv/", "is not cached"),
];

static MUTATOR: LazyLock<Mutator> = LazyLock::new(|| {
    let preset: toml::Table =
        include_str!("../../src/campaign/toolchain/presets/naga.toml").parse().unwrap();
    let mut options = GenerateOptions::default();
    options.size = 25;
    options.without = preset["unsupported"].clone().try_into().unwrap();
    options
        .without
        .extend(env::var("WITHOUT").unwrap_or_default().split_terminator(',').map(String::from));
    Mutator::new(options).unwrap()
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    // Only a new program brings new features, so one call in four starts from nothing.
    let size = if seed.is_multiple_of(4) { 0 } else { size };
    MUTATOR.mutate_in_place(data, size, max_size, seed)
});

fuzz_target!(init: go_on_past_known_panics(), |input: &[u8]| -> Corpus {
    if Shader::load(input).is_err() {
        return Corpus::Keep;
    }
    // naga may refuse a valid module, and its neighbours would be refused too.
    let Ok(Ok(output)) = panic::catch_unwind(|| translate(input)) else { return Corpus::Reject };
    let verdict = check(input, &output);
    if !verdict.is_bug() {
        return Corpus::Keep;
    }
    assert!(keeps_going(), "{verdict}");
    eprintln!("{verdict}");
    Corpus::Reject
});

fn translate(input: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    // By default naga turns the y axis over and clamps depths, which changes results on purpose.
    let reading = front::spv::Options { adjust_coordinate_space: false, ..Default::default() };
    let writing = back::spv::Options {
        lang_version: (1, 3),
        flags: back::spv::WriterFlags::empty(),
        ..Default::default()
    };
    let module = front::spv::parse_u8_slice(input, &reading)?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;
    let (module, info) =
        back::pipeline_constants::process_overrides(&module, &info, None, &Default::default())?;
    let words = back::spv::write_vec(&module, &info, &writing, None)?;
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

/// libFuzzer's own hook aborts at any panic, even one that would be caught.
fn go_on_past_known_panics() {
    let abort = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let text = panic.to_string().replace('\\', "/");
        if KNOWN_PANICS.iter().any(|(file, message)| text.contains(file) && text.contains(message))
        {
            return;
        }
        if keeps_going() { eprintln!("{text}") } else { abort(panic) }
    }));
}

/// Then each failure is printed, and none ends the run.
fn keeps_going() -> bool {
    env::var_os("KEEP_GOING").is_some()
}
