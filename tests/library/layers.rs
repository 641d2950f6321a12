//! The layering of `src/`, which `docs/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::{Captures, Regex};

/// Each module may use only those before it. A name may hold a place for a module to come.
const LAYERS: &[&str] = &[
    "proto",
    "random",
    "parallel",
    "ir",
    "analysis",
    "semantics",
    "scene",
    "interpreter",
    "facts",
    "transformations",
    "shader",
    "corpus",
    "invent",
    "passes",
    "engines",
    "system",
    "vulkan",
    "amber",
    "campaign",
    "cli",
];
/// The first layer that may touch files, processes or the terminal.
const FIRST_OUTER_LAYER: &str = "system";

fn rank(module: &str) -> usize {
    let rank = LAYERS.iter().position(|&layer| layer == module);
    rank.unwrap_or_else(|| panic!("give `{module}` a place in LAYERS and docs/architecture.md"))
}

struct Source {
    /// From `src/`.
    path: PathBuf,
    /// Without comments and unit tests, which may use any layer.
    code: String,
}

impl Source {
    fn new(path: &Path, text: &str) -> Self {
        let before_tests = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let lines = before_tests.lines().filter(|line| !line.trim_start().starts_with("//"));
        let code = lines.collect::<Vec<_>>().join("\n");
        // In an inline module, the first `super` is only the file's own module.
        let inline_module = Regex::new(r"(?ms)^(pub\S* )?mod \w+ \{$.*?^\}").unwrap();
        let one_level_up = |module: &Captures| module[0].replace(" super::", " ");
        Self { path: path.to_owned(), code: inline_module.replace_all(&code, one_level_up).into() }
    }

    /// The names of its module and those around it, outermost first.
    fn modules(&self) -> Vec<String> {
        let path = self.path.with_extension("");
        let names = path.iter().map(|name| name.to_string_lossy().into_owned());
        names.filter(|name| name != "mod").collect()
    }

    /// The names that it takes from the root of the crate.
    fn root_names(&self) -> BTreeSet<String> {
        let depth = self.modules().len();
        let to_root = Regex::new(&format!(r"\bcrate::|(\bsuper::){{{depth}}}")).unwrap();
        to_root
            .find_iter(&self.code)
            .flat_map(|path| first_names(&self.code[path.end()..]))
            .collect()
    }
}

/// `a` for a text that starts `a::b`; `a` and `d` for one that starts `{a::{b, c}, d}`.
fn first_names(text: &str) -> Vec<String> {
    let name = |text: &str| -> String {
        text.trim_start().chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect()
    };
    if !text.starts_with('{') {
        return vec![name(text)];
    }
    let (mut names, mut depth) = (Vec::new(), 0);
    for (at, mark) in text.match_indices(['{', ',', '}']) {
        match mark {
            "{" => depth += 1,
            "}" => depth -= 1,
            _ => {}
        }
        match depth {
            0 => break,
            1 if mark != "}" => names.push(name(&text[at + 1..])),
            _ => {}
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Every file of the library's modules, but for those of unit tests.
fn sources() -> Vec<Source> {
    let (mut pending, mut sources) = (vec![root()], Vec::new());
    while let Some(path) = pending.pop() {
        let relative = path.strip_prefix(root()).unwrap();
        let name = relative.to_str().unwrap();
        if name.trim_end_matches(".rs").ends_with("tests") || ["lib.rs", "main.rs"].contains(&name)
        {
            continue;
        }
        if path.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if name.ends_with(".rs") {
            sources.push(Source::new(relative, &fs::read_to_string(&path).unwrap()));
        }
    }
    assert!(sources.len() > LAYERS.len());
    sources
}

/// The module behind each name that `lib.rs` exports.
fn exports() -> BTreeMap<String, String> {
    let lib = fs::read_to_string(root().join("lib.rs")).unwrap();
    let export = Regex::new(r"pub use (\w+)::(?:\w+::)*([^;]+);").unwrap();
    let mut modules = BTreeMap::new();
    for found in export.captures_iter(&lib) {
        modules.extend(first_names(&found[2]).into_iter().map(|name| (name, found[1].to_owned())));
    }
    modules
}

#[test]
fn each_module_uses_only_those_above_it() {
    let exports = exports();
    let mut faults = Vec::new();
    for source in sources() {
        let own_rank = rank(&source.modules()[0]);
        for name in source.root_names() {
            let module = exports.get(&name).unwrap_or(&name);
            if rank(module) > own_rank {
                faults.push(format!("{} uses {module}", source.path.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn each_part_of_a_campaign_uses_only_those_listed_before_it() {
    let list = fs::read_to_string(root().join("campaign/mod.rs")).unwrap();
    let parts =
        Vec::from_iter(list.lines().filter_map(|it| it.strip_prefix("mod ")?.strip_suffix(';')));
    let rank = |name: &str| parts.iter().position(|&part| part == name);
    let mut uses = 0;
    for source in sources() {
        let modules = source.modules();
        let [campaign, own, ..] = &modules[..] else { continue };
        if campaign != "campaign" {
            continue;
        }
        let depth = modules.len() - 1;
        let to_campaign = Regex::new(&format!(r"\bcampaign::|(\bsuper::){{{depth}}}")).unwrap();
        for path in to_campaign.find_iter(&source.code) {
            for name in first_names(&source.code[path.end()..]) {
                let is_earlier = rank(&name).is_some() && rank(&name) <= rank(own);
                assert!(is_earlier, "{} uses {name}", source.path.display());
                uses += 1;
            }
        }
    }
    assert!(uses > parts.len());
}

#[test]
fn only_the_outer_layers_touch_files_processes_or_the_terminal() {
    let outside = Regex::new(r"\b(fs|process|env|net)::|\b(e?print(ln)?|dbg)!").unwrap();
    for source in sources() {
        if rank(&source.modules()[0]) < rank(FIRST_OUTER_LAYER) {
            let found = outside.find(&source.code).map(|found| found.as_str());
            assert_eq!(found, None, "in {}", source.path.display());
        }
    }
}

#[test]
fn only_one_folder_knows_of_operating_systems() {
    let particular = r"\bstd::os::|\b(rustix|signal_hook|win32job|windows_sys)\b|cfg.*\b(unix|windows|target_os)\b";
    let particular = Regex::new(particular).unwrap();
    for source in sources().into_iter().filter(|source| !source.path.starts_with("system/os")) {
        let found = particular.find(&source.code).map(|found| found.as_str());
        assert_eq!(found, None, "in {}", source.path.display());
    }
}

#[test]
fn every_way_to_name_another_module_is_seen() {
    let text = "use crate::{a::{no, no}, b,\n};\nuse super::no;\nuse super::super::c::no;\n\
                mod inline {\n use super::super::no;\n}\n\
                // crate::no\nfn f() { crate::d(); }\n#[cfg(test)]\nmod tests { use crate::no; }";
    let names = Source::new(Path::new("ir/edit.rs"), text).root_names();
    assert_eq!(Vec::from_iter(names), ["a", "b", "c", "d"]);
    assert_eq!(exports()["Fuzzer"], "engines");
}
