//! The functions of `include/spirv_fuzz.h`, which documents them.
//!
//! Each catches our own panics, as a fuzzing engine would record an abort as the compiler's crash.

#![allow(clippy::missing_safety_doc, reason = "the header states what each pointer must lead to")]

use std::ffi::{CStr, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use anyhow::{Context as _, Result, anyhow};
use spirv_fuzz::{GenerateOptions, Mutator, Shader, Stage, Verdict, check};

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Options {
    without: Vec<String>,
    with: Vec<String>,
    size: Option<u32>,
    stage: Option<Stage>,
    minor_version: Option<u32>,
    all_features: bool,
}

fn mutator(json: &[u8]) -> Result<Mutator> {
    let given: Options = serde_json::from_slice(json).context("the options are wrong")?;
    let mut options = GenerateOptions::default();
    options.without = given.without;
    options.with = given.with;
    options.size = given.size.unwrap_or(options.size);
    options.stage = given.stage;
    options.minor_version = given.minor_version;
    options.all_features = given.all_features;
    Mutator::new(options)
}

fn guarded<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| anyhow!("spirv-fuzz has a bug"))
}

/// An empty vector's pointer may be null, which a slice's may not.
unsafe fn bytes<'a>(data: *const u8, size: usize) -> &'a [u8] {
    // SAFETY: the caller promises so many bytes.
    if data.is_null() { &[] } else { unsafe { slice::from_raw_parts(data, size) } }
}

unsafe fn tell(text: &str, message: *mut u8, size: usize) {
    if !message.is_null() && size > 0 {
        let length = text.len().min(size - 1);
        // SAFETY: the caller promises room for `size` bytes.
        unsafe {
            ptr::copy_nonoverlapping(text.as_ptr(), message, length);
            message.add(length).write(0);
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fuzz_mutator_new(
    options: *const c_char,
    message: *mut u8,
    message_size: usize,
) -> Option<Box<Mutator>> {
    // SAFETY: the header asks for a C string.
    let json = if options.is_null() { c"{}" } else { unsafe { CStr::from_ptr(options) } };
    let made = guarded(|| mutator(json.to_bytes())).and_then(|made| made);
    let text = made.as_ref().err().map(|error| format!("{error:#}")).unwrap_or_default();
    // SAFETY: the header asks for a buffer of this size.
    unsafe { tell(&text, message, message_size) };
    made.ok().map(Box::new)
}

#[unsafe(no_mangle)]
pub extern "C" fn spirv_fuzz_mutator_free(_mutator: Option<Box<Mutator>>) {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fuzz_mutate(
    mutator: Option<&Mutator>,
    data: *mut u8,
    size: usize,
    max_size: usize,
    seed: u32,
) -> usize {
    // SAFETY: the header asks for so many bytes. Those after them may be uninitialised.
    let input = unsafe { bytes(data, size) };
    match guarded(|| mutator?.mutate(input, seed.into(), max_size)) {
        Ok(Some(module)) if !data.is_null() => {
            // SAFETY: the module has at most `max_size` bytes, for which the header asks for room.
            unsafe { ptr::copy_nonoverlapping(module.as_ptr(), data, module.len()) };
            module.len()
        }
        _ => 0,
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fuzz_is_module(data: *const u8, size: usize) -> bool {
    // SAFETY: the header asks for so many bytes.
    let data = unsafe { bytes(data, size) };
    guarded(|| Shader::load(data).is_ok()).unwrap_or(false)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_fuzz_check(
    input: *const u8,
    input_size: usize,
    output: *const u8,
    output_size: usize,
    message: *mut u8,
    message_size: usize,
) -> c_int {
    // SAFETY: the header asks for so many bytes.
    let (input, output) = unsafe { (bytes(input, input_size), bytes(output, output_size)) };
    let verdict =
        guarded(|| check(input, output)).unwrap_or_else(|bug| Verdict::NoAnswer(bug.to_string()));
    // SAFETY: the header asks for a buffer of this size.
    unsafe { tell(&verdict.to_string(), message, message_size) };
    match verdict {
        Verdict::Passed => 0,
        Verdict::Wrong(_) => 1,
        Verdict::Invalid(_) => 2,
        _ => 3,
    }
}
