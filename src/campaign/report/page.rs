//! `index.html`: one file, with no script and nothing to fetch. Every `(value)` is escaped.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::plot::{duration, plot};
use super::summary::{Count, Finding, Report};
use crate::campaign::evidence::{DIFF, LOG, PICTURES, STEPS};
use crate::campaign::folder::FINDINGS;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

pub(super) fn page(report: &Report) -> Markup {
    let found = report.findings.len();
    html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta http-equiv="Content-Security-Policy" content=(POLICY);
            title { "spirv-fuzz campaign" }
            style { (PreEscaped(include_str!("page.css"))) }
            h1 { (found) " finding" @if found != 1 { "s" } " in " (report.variants) " variants" }
            (table("", &["Target", "Versions", "Seed", "Shard", "Variants", "Time"], &report.runs, |run| html! {
                td { code { (run.target) } }
                td { @for line in &run.versions { (line) br; } }
                td { (run.seed) } td { (run.shard) } td { (run.variants) } td { (duration(run.seconds)) }
            }))
            @if found > 0 { h2 { "Findings over time" } (plot(report)) }
            (findings("Findings", &report.findings, true))
            @for finding in &report.findings { (details(finding)) }
            (findings("Muted", &report.muted, false))
            (counts("Features that the target does not support", &report.unsupported))
            (counts("Failures that did not reproduce", &report.not_reproduced))
            (counts("Tests without a verdict", &report.inconclusive))
            (counts("Faults of spirv-fuzz itself", &report.own_faults))
            (table("Originals that were set aside", &["Shader", "Reason"], &report.set_aside, |x| html! {
                td { code { (x.shader) } } td { code { (x.reason) } }
            }))
        }
    }
}

/// A table without rows is left out, with its heading.
fn table<T>(
    heading: &str,
    columns: &[&str],
    items: impl IntoIterator<Item = T>,
    cells: impl Fn(T) -> Markup,
) -> Markup {
    let rows = Vec::from_iter(items.into_iter().map(cells));
    html! {
        @if !rows.is_empty() {
            @if !heading.is_empty() { h2 { (heading) } }
            table {
                tr { @for column in columns { th { (column) } } }
                @for row in rows { tr { (row) } }
            }
        }
    }
}

fn findings(heading: &str, findings: &[Finding], have_details: bool) -> Markup {
    table(heading, &["Signature", "Size", "Hits", "Found after"], findings, |finding| {
        html! {
            td { a href=[have_details.then(|| format!("#{}", finding.name))] { code { (finding.title) } } }
            td { (finding.size()) } td { (finding.hits) } td { (duration(finding.found_after_seconds)) }
        }
    })
}

fn counts(heading: &str, counts: &[Count]) -> Markup {
    table(heading, &["Message", "Variants", "Example"], counts, |x| {
        html! { td { code { (x.message) } } td { (x.count) } td { (x.shader) ", seed " (x.seed) } }
    })
}

fn details(finding: &Finding) -> Markup {
    let folder = format!("{FINDINGS}/{}", finding.name);
    let diff = finding.excerpt(DIFF, 400);
    html! {
        section id=(finding.name) {
            h3 { code { (finding.title) } }
            p {
                (finding.shader) ", seed " (finding.seed) "; " (finding.size()) ". In "
                a href={ (folder) "/" } { (folder) } ", run:"
            }
            pre { (finding.reproduction) }
            @for name in PICTURES {
                @if let Some(picture) = finding.files.get(name) {
                    figure {
                        img alt=(name) src={ "data:image/png;base64," (BASE64_STANDARD.encode(picture)) };
                        figcaption { (name) }
                    }
                }
            }
            (fold("Log", true, html! { (finding.excerpt(LOG, 20)) }))
            (fold("Steps", false, html! { (finding.excerpt(STEPS, 100)) }))
            (fold("Diff", diff.lines().count() <= 40, coloured(&diff)))
        }
    }
}

fn coloured(diff: &str) -> Markup {
    html! {
        @for line in diff.lines() {
            @if line.starts_with('+') { ins { (line) } }
            @else if line.starts_with('-') { del { (line) } }
            @else { (line) }
            "\n"
        }
    }
}

fn fold(summary: &str, is_open: bool, content: Markup) -> Markup {
    html! {
        @if !content.0.is_empty() {
            details open[is_open] { summary { (summary) } pre { (content) } }
        }
    }
}
