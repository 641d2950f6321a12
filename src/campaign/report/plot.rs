//! The number of findings over time, as inline SVG.

use maud::{Markup, html};

use super::summary::Report;

const LEFT: f64 = 40.0;
const RIGHT: f64 = 870.0;
const TOP: f64 = 14.0;
const BOTTOM: f64 = 170.0;

pub(super) fn plot(report: &Report) -> Markup {
    let mut findings = Vec::from_iter(&report.findings);
    findings.sort_by(|a, b| a.found_after_seconds.total_cmp(&b.found_after_seconds));
    // Merged runs are taken to have started together.
    let end = report.runs.iter().map(|run| run.seconds).fold(0.1, f64::max);
    let total = findings.len().max(1);
    let x = |seconds: f64| (LEFT + (RIGHT - LEFT) * seconds / end).round();
    let y = |count: usize| (BOTTOM - (BOTTOM - TOP) * count as f64 / total as f64).round();
    let points = || (1..).zip(&findings).map(|(n, found)| (x(found.found_after_seconds), y(n)));
    let stairs: String = points().map(|(x, y)| format!("H{x}V{y}")).collect();
    html! {
        svg viewBox="0 0 900 200" role="img" aria-label="Findings over time" {
            @for count in (0..=total).step_by(total.div_ceil(4)) {
                path.grid d=(format!("M{LEFT} {}H{RIGHT}", y(count))) {}
                text x="30" y=(y(count) + 4.0) text-anchor="end" { (count) }
            }
            @for seconds in (0..=4).map(|quarter| end * f64::from(quarter) / 4.0) {
                text x=(x(seconds)) y="192" text-anchor="middle" { (duration(seconds)) }
            }
            path.line d=(format!("M{LEFT} {BOTTOM}{stairs}H{RIGHT}")) {}
            @for ((x, y), finding) in points().zip(&findings) {
                a href={ "#" (finding.name) } { circle cx=(x) cy=(y) r="4" { title { (finding.headline()) } } }
            }
        }
    }
}

pub(super) fn duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}
