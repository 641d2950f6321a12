//! `index.html`: one file, with no script and nothing to fetch. Every `(value)` is escaped.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::entry::Entry;
use super::features::Status;
use super::plot::{duration, plot};
use super::summary::{Count, Report};
use crate::campaign::findings::files::{BACKTRACE, DIFF, PASS, PICTURES, REDUCED, STEPS};
use crate::campaign::store::FINDINGS;
use crate::system::text::{with_bare_names, without_local_paths};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

pub(super) fn page(report: &Report) -> Markup {
    let found = report.findings.len();
    let by_urgency = report.by_urgency();
    html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta http-equiv="Content-Security-Policy" content=(POLICY);
            title { "spirv-fuzz campaign" }
            style { (PreEscaped(include_str!("page.css"))) }
            h1 { (found) " finding" @if found != 1 { "s" } " in " (report.variants) " variants" }
            @for gap in &report.untested { p { mark { "Not tested: " (without_local_paths(gap)) } } }
            @if let Some(comparison) = &report.base { p { "Beside the base: " (comparison) "." } }
            (table("", &["Target", "Versions", "Seed", "Shard", "Variants", "Time"], &report.runs, |run| html! {
                td { code { (with_bare_names(&run.target)) } }
                td { @for line in &run.versions { (without_local_paths(line)) br; } }
                td { (run.seed) } td { (run.shard) } td { (run.variants) } td { (duration(run.seconds)) }
            }))
            (table("Targets", &["Route", "Findings", "None new for", "Tests", "Counted", "Skipped", "Seems to lack"], &report.routes, |x| html! {
                td { code { (x.route) } } td { (x.findings) } td { (duration(x.seconds_since_new_finding)) }
                td { (x.tests) } td { (x.percent_counted()) "%" } td { (x.skipped) }
                td { @for feature in &x.seems_to_lack { code { (feature) } " " } }
            }))
            (findings("Findings, the gravest kind and the most frequent first", by_urgency.iter().copied(), true))
            (findings("Fixed", &report.fixed, false))
            (findings("Muted", &report.muted, false))
            @if found > 0 { h2 { "Findings over time" } (plot(report)) }
            @for finding in by_urgency { (details(finding)) }
            (counts("Old failures, which the base shows too", &report.old))
            (counts("Faults of a helper, which is not under test", &report.helpers_faults))
            (features(report))
            (counts("Features that the target does not support", &report.unsupported))
            (counts("Generated programs that the target rejects", &report.rejected_programs))
            (counts("Failures that did not reproduce", &report.not_reproduced))
            (counts("Tests without a verdict", &report.inconclusive))
            (counts("Faults of spirv-fuzz itself", &report.own_faults))
            (table("Originals", &["Shader", "Results", "Reason"], &report.originals, |x| html! {
                td { code { (x.shader) } } td { (x.oracle) @if x.only_compiled { "; the driver only compiles it" }
                    @if x.is_flat { " " mark { "all one value" } } }
                td { code { (without_local_paths(x.reason.as_deref().unwrap_or_default())) } }
            }))
            (table("Originals that were set aside", &["Shader", "Reason"], &report.set_aside, |x| html! {
                td { code { (x.shader) } @if let Some(route) = &x.route { " on " (route) } }
                td { code { (without_local_paths(&x.reason)) } }
            }))
            (table("Files that were not used", &["Files", "Reason", "Examples"], &report.unused, |x| html! {
                td { (x.files) } td { (x.reason) } td { code { (x.examples.join(", ")) } }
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

fn findings<'a>(
    heading: &str,
    findings: impl IntoIterator<Item = &'a Entry>,
    have_details: bool,
) -> Markup {
    table(heading, &["Finding", "Needs", "Size", "Hits", "Found after"], findings, |finding| {
        let link = have_details.then(|| format!("#{}", finding.name));
        html! {
            td {
                a href=[link] { code { (finding.headline()) } }
                @if let Some(retest) = &finding.retest { " " mark { (retest.status) } }
                @if let Some(frequency) = finding.frequency { " " mark { (frequency) } }
            }
            td { code { (finding.trigger) } }
            td { (finding.size()) } td { (finding.hits) } td { (duration(finding.found_after_seconds)) }
        }
    })
}

fn features(report: &Report) -> Markup {
    let rows = Vec::from_iter(report.features.chunk_by(|a, b| a.feature == b.feature));
    let routes = rows.first().into_iter().copied().flatten();
    let routes = routes.map(|it| if it.route.is_empty() { "Tests" } else { &it.route });
    let columns = Vec::from_iter(["Feature"].into_iter().chain(routes));
    table(
        "What was tested: the tests with each feature that passed or failed",
        &columns,
        rows.iter(),
        |row| {
            html! {
                td { code { (row[0].feature) } }
                @for it in *row {
                    td { @if it.status == Status::Tested { (it.uses.counted) " of " (it.uses.tests) } @else { mark { (it.status) } } }
                }
            }
        },
    )
}

fn counts(heading: &str, counts: &[Count]) -> Markup {
    table(heading, &["Message", "Variants", "Example"], counts, |x| {
        html! { td { code { (without_local_paths(&x.message)) } } td { (x.count) } td { (x.shader) ", seed " (x.seed) } }
    })
}

fn details(finding: &Entry) -> Markup {
    let folder = format!("{FINDINGS}/{}", finding.name);
    let text = |name, most_lines| html! { (finding.excerpt(name, most_lines)) };
    let is_small = finding.reduced.as_ref().is_some_and(|reduced| reduced.instructions <= 80);
    let diff = finding.excerpt(DIFF, 400);
    let pass_case = finding.pass_command().map(|command| {
        [command, finding.excerpt(PASS.log, 10), finding.excerpt(PASS.assembly, 400)].join("\n\n")
    });
    html! {
        section id=(finding.name) {
            h3 { code { (finding.headline()) } }
            @for remark in finding.remarks() { p { mark { (remark) } } }
            p { (finding.expectation()) " But in " a href={ (folder) "/" } { (folder) } ":" }
            pre.wrapped { "$ " (finding.command()) "\n" (finding.log(20)) }
            (fold("Backtrace", true, text(BACKTRACE, 12)))
            (fold("The source", true, text(finding.source().unwrap_or_default(), 400)))
            div.pair {
                (fold(&format!("The module: {}", finding.size()), is_small, text(REDUCED.assembly, 400)))
                (fold("What the compiler wrote", is_small, text(REDUCED.output_assembly, 400)))
            }
            (fold("With the guilty pass alone", false, html! { (pass_case.unwrap_or_default()) }))
            (fold("Other failures that seem to have this cause", true, html! { (finding.other_signatures.join("\n")) }))
            p { "The original, " (finding.shader) ", " (finding.lineage()) "." }
            @for name in PICTURES {
                @if let Some(picture) = finding.files.get(name) {
                    figure {
                        img alt=(name) src={ "data:image/png;base64," (BASE64_STANDARD.encode(picture)) };
                        figcaption { (name) }
                    }
                }
            }
            (fold("Steps", false, text(STEPS, 100)))
            (fold("Diff", !is_small && diff.lines().count() <= 40, coloured(&diff)))
            (fold("Found with", false, html! { (without_local_paths(&finding.versions.join("\n"))) }))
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
