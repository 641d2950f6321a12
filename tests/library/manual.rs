//! The links in the manual, the README and the lists of findings.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = ["", "docs", "findings", "fuzz_corpus"]
        .map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let paths = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// The first group of each match outside the blocks of code.
fn found_in_prose(text: &str, pattern: &str) -> Vec<String> {
    let prose = String::from_iter(text.split("```").step_by(2));
    Regex::new(pattern).unwrap().captures_iter(&prose).map(|found| found[1].to_owned()).collect()
}

/// Those that lead to other sites are left out.
fn links(text: &str) -> Vec<String> {
    found_in_prose(text, r"\]\(([^):\s]+)\)")
}

/// As GitHub makes them of the headings.
fn anchors(text: &str) -> BTreeSet<String> {
    let anchor = |mut heading: String| {
        heading.retain(|c| c.is_alphanumeric() || " -_".contains(c));
        heading.to_lowercase().replace(' ', "-")
    };
    found_in_prose(text, r"(?m)^#+ (.*)").into_iter().map(anchor).collect()
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.parent().unwrap().join(file) };
    target.exists()
        && (anchor.is_empty() || anchors(&fs::read_to_string(target).unwrap()).contains(anchor))
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let (mut count, mut dead) = (0, Vec::new());
    for page in pages() {
        for link in links(&fs::read_to_string(&page).unwrap()) {
            count += 1;
            dead.extend(
                (!leads_somewhere(&page, &link)).then(|| format!("{}: {link}", page.display())),
            );
        }
    }
    assert!(count > 100 && dead.is_empty(), "{dead:#?}");
    let readme = Path::new(env!("CARGO_MANIFEST_DIR")).join("README.md");
    assert!(
        ["docs/gone.md", "#gone", "docs/testing.md#gone"]
            .iter()
            .all(|it| !leads_somewhere(&readme, it))
    );
}

#[test]
fn the_readme_lists_every_page_of_the_manual() {
    let listed = links(include_str!("../../README.md"));
    for page in pages().iter().filter(|page| page.parent().unwrap().ends_with("docs")) {
        let link = format!("docs/{}", page.file_name().unwrap().display());
        assert!(listed.contains(&link), "the README has no link to {link}");
    }
}
