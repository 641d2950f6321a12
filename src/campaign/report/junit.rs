//! `junit.xml`, for the test view of a CI system. It fails exactly when the exit status is not 0.

use maud::{PreEscaped, html};

use super::{Conclusion, Entry, Report};
use crate::system::text::without_local_paths;

const LINES_OF_A_LOG: usize = 30;

pub(super) fn of(report: &Report, conclusion: &Conclusion) -> String {
    let doubts = Vec::from_iter(conclusion.doubts.iter().map(|it| without_local_paths(it)));
    let skipped = report.muted.len() + report.old.len();
    let tests = 1 + report.findings.len() + report.fixed.len() + skipped;
    let seconds = report.runs.iter().map(|run| run.seconds).fold(0.0, f64::max);
    let body = |it: &Entry| {
        let (folder, command) = (&it.name, it.command());
        format!(
            "{}\nIn findings/{folder}:\n$ {command}\n{}",
            it.expectation(),
            it.log(LINES_OF_A_LOG)
        )
    };
    let xml = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        testsuites { testsuite name="spirv-fuzz" tests=(tests) failures=(report.findings.len())
            errors=(usize::from(!doubts.is_empty())) skipped=(skipped) time=(seconds) {
            "\n"
            testcase classname="spirv-fuzz" name="campaign" time=(seconds) {
                @if let Some(first) = doubts.first() { error message=(first) { (doubts.join("\n")) } }
                system-out {
                    (report.variants) " tests"
                    @if let Some(comparison) = &report.base { "; " (comparison) }
                }
            }
            "\n"
            @for it in &report.findings {
                testcase classname="spirv-fuzz.findings" name=(it.name) {
                    failure message=(without_local_paths(&it.headline())) type=(it.kind) { (body(it)) }
                }
                "\n"
            }
            @for it in &report.fixed { testcase classname="spirv-fuzz.findings" name=(it.name) {} "\n" }
            @for it in &report.muted {
                testcase classname="spirv-fuzz.findings" name=(it.name) { skipped message="muted" {} }
                "\n"
            }
            @for it in &report.old {
                testcase classname="spirv-fuzz.old" name=(without_local_paths(&it.message)) {
                    skipped message={ (it.count) " failed on the base too" } {}
                }
                "\n"
            }
        } }
        "\n"
    };
    // XML has no way to write these, not even as references.
    let is_forbidden =
        |c: char| c.is_control() && !"\n\t".contains(c) || matches!(c, '\u{fffe}' | '\u{ffff}');
    xml.into_string().replace(is_forbidden, "\u{fffd}")
}
