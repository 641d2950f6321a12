//! `index.html`: one file, with no script and nothing to fetch.

use std::fmt::{self, Display, Formatter};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use html_escape::encode_text as text;

use super::plot::{Plot, duration};
use super::{Count, Finding, Report};
use crate::campaign::evidence::{DIFF, LOG, PICTURES, STEPS};
use crate::campaign::folder::FINDINGS;

const HEAD: &str = concat!(
    r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>spirv-fuzz campaign</title>
<style>
"#,
    include_str!("page.css"),
    "</style>"
);

pub(super) struct Page<'a>(pub &'a Report);

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let report = self.0;
        let found = report.findings.len();
        let plural = if found == 1 { "" } else { "s" };
        writeln!(f, "{HEAD}\n<h1>{found} finding{plural} in {} variants</h1>", report.variants)?;
        let runs = report.runs.iter().map(|run| {
            let versions = Vec::from_iter(run.versions.iter().map(|line| text(line))).join("<br>");
            let (seed, variants) = (run.seed.to_string(), run.variants.to_string());
            let shard = text(&run.shard).into_owned();
            [code(&run.target), versions, seed, shard, variants, duration(run.seconds)]
        });
        table(f, "", ["Target", "Versions", "Seed", "Shard", "Variants", "Time"], runs)?;
        if found > 0 {
            writeln!(f, "<h2>Findings over time</h2>\n{}", Plot(report))?;
        }
        let row = |title: String, finding: &Finding| {
            let time = duration(finding.found_after_seconds);
            [title, finding.size(), finding.hits.to_string(), time]
        };
        let link =
            |found: &Finding| format!(r##"<a href="#{}">{}</a>"##, found.name, code(&found.title));
        let columns = ["Signature", "Size", "Hits", "Found after"];
        table(f, "Findings", columns, report.findings.iter().map(|x| row(link(x), x)))?;
        report.findings.iter().try_for_each(|finding| details(f, finding))?;
        table(f, "Muted", columns, report.muted.iter().map(|x| row(code(&x.title), x)))?;

        counts(f, "Features that the target does not support", &report.unsupported)?;
        counts(f, "Failures that did not reproduce", &report.not_reproduced)?;
        counts(f, "Tests without a verdict", &report.inconclusive)?;
        counts(f, "Faults of spirv-fuzz itself", &report.own_faults)?;
        let set_aside = report.set_aside.iter().map(|x| [code(&x.shader), code(&x.reason)]);
        table(f, "Originals that were set aside", ["Shader", "Reason"], set_aside)?;
        writeln!(f, "</html>")
    }
}

fn code(content: &str) -> String {
    format!("<code>{}</code>", text(content))
}

/// The cells are HTML. A table without rows is left out, with its heading.
fn table<const N: usize>(
    f: &mut Formatter,
    heading: &str,
    columns: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
) -> fmt::Result {
    if rows.len() == 0 {
        return Ok(());
    }
    if !heading.is_empty() {
        writeln!(f, "<h2>{heading}</h2>")?;
    }
    writeln!(f, "<table>\n<tr><th>{}", columns.join("<th>"))?;
    for row in rows {
        writeln!(f, "<tr><td>{}", row.join("<td>"))?;
    }
    writeln!(f, "</table>")
}

fn counts(f: &mut Formatter, heading: &str, counts: &[Count]) -> fmt::Result {
    let row = |x: &Count| {
        [code(&x.message), x.count.to_string(), format!("{}, seed {}", text(&x.shader), x.seed)]
    };
    table(f, heading, ["Message", "Variants", "Example"], counts.iter().map(row))
}

fn details(f: &mut Formatter, finding: &Finding) -> fmt::Result {
    // A name has only letters, digits and hyphens.
    let name = &finding.name;
    writeln!(f, r#"<section id="{name}"><h3>{}</h3>"#, code(&finding.title))?;
    write!(f, "<p>{}, seed {}; {}. ", text(&finding.shader), finding.seed, finding.size())?;
    writeln!(f, r#"In <a href="{FINDINGS}/{name}/">{FINDINGS}/{name}</a>, run:</p>"#)?;
    writeln!(f, "<pre>{}</pre>", text(&finding.reproduction))?;
    for name in PICTURES {
        let Some(picture) = finding.files.get(name) else { continue };
        let data = BASE64_STANDARD.encode(picture);
        write!(f, r#"<figure><img alt="{name}" src="data:image/png;base64,{data}">"#)?;
        writeln!(f, "<figcaption>{name}</figcaption></figure>")?;
    }
    fold(f, "Log", true, &text(&finding.excerpt(LOG, 20)))?;
    fold(f, "Steps", false, &text(&finding.excerpt(STEPS, 100)))?;
    let diff = finding.excerpt(DIFF, 400);
    let coloured = diff.lines().map(|line| match line.as_bytes().first() {
        Some(b'+') => format!("<ins>{}</ins>\n", text(line)),
        Some(b'-') => format!("<del>{}</del>\n", text(line)),
        _ => format!("{}\n", text(line)),
    });
    fold(f, "Diff", diff.lines().count() <= 40, &coloured.collect::<String>())?;
    writeln!(f, "</section>")
}

fn fold(f: &mut Formatter, summary: &str, is_open: bool, html: &str) -> fmt::Result {
    if html.is_empty() {
        return Ok(());
    }
    let open = if is_open { " open" } else { "" };
    writeln!(f, "<details{open}><summary>{summary}</summary><pre>{html}</pre></details>")
}
