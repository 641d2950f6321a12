//! The reduced modules in `findings/` are what its page says.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::common::VULKAN_ENVIRONMENTS;
use crate::sandbox::Sandbox;

#[test]
fn each_listed_module_is_valid_and_those_of_wrong_code_are_defined() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("findings");
    let page = fs::read_to_string(folder.join("README.md")).unwrap();
    let (sandbox, mut listed) = (Sandbox::empty(), BTreeSet::new());
    for row in page.lines().filter(|line| line.starts_with("| [")) {
        let cells = Vec::from_iter(row.split('|').map(str::trim));
        let (_name, file) = cells[1].trim_end_matches(')').split_once("](").expect(row);
        let path = folder.join(file);
        let text = fs::read_to_string(&path).expect(file);
        let command = text.lines().next().and_then(|line| line.strip_prefix("; spirv-as "));
        let flags = Vec::from_iter(command.expect(file).split(' '));
        let minor = flags.iter().find_map(|flag| flag.strip_prefix("spv1."));
        let minor: usize = minor.and_then(|it| it.parse().ok()).expect(file);
        let module = path.to_str().unwrap();
        sandbox.tool("spirv-as", flags.iter().chain(&[module, "-o", "case.spv"])).success();
        sandbox.assert_valid("case.spv", VULKAN_ENVIRONMENTS[minor]);
        match cells[2] {
            "wrong result" | "undefined" => {
                let run = ["run", module, "--device", "interpreter", "--workgroups", "1x1x1"];
                sandbox.run_args(run).success();
            }
            kind => assert!(["invalid output", "crash", "hang", "rejection"].contains(&kind)),
        }
        if let Some(source) = cells[cells.len() - 2].strip_prefix("[GLSL](") {
            let source = folder.join(source.trim_end_matches(')'));
            let args =
                ["-V", "--target-env", "vulkan1.1", source.to_str().unwrap(), "-o", "glsl.spv"];
            sandbox.tool("glslangValidator", args).success();
            if ["wrong result", "undefined"].contains(&cells[2]) {
                sandbox.run("run glsl.spv --device interpreter --workgroups 1x1x1").success();
            }
            listed.insert(source);
        }
        listed.insert(path);
    }

    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let targets = entries(&folder).filter(|path| path.is_dir());
    let is_module = |path: &PathBuf| {
        path.extension().is_some_and(|it| it == "spvasm" || it == "comp" || it == "frag")
    };
    let present = BTreeSet::from_iter(targets.flat_map(|it| entries(&it)).filter(is_module));
    assert!(!listed.is_empty());
    assert_eq!(present, listed);
}

#[test]
fn the_page_on_front_ends_lists_each_source() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("findings");
    let page = fs::read_to_string(folder.join("front-ends.md")).unwrap();
    let rows = page.lines().filter(|line| line.starts_with("| ["));
    let listed = rows.map(|row| folder.join(row.split(['(', ')']).nth(1).expect(row)));
    let present = ["slang-2026.14", "glslang-16.6"]
        .into_iter()
        .flat_map(|name| fs::read_dir(folder.join(name)).unwrap());
    assert_eq!(BTreeSet::from_iter(listed), present.map(|entry| entry.unwrap().path()).collect());
}
