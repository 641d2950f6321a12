//! The number of findings over time, as inline SVG.

use std::fmt::{self, Display, Formatter};

use super::Report;

const LEFT: f64 = 40.0;
const RIGHT: f64 = 870.0;
const TOP: f64 = 14.0;
const BOTTOM: f64 = 170.0;

pub(super) struct Plot<'a>(pub &'a Report);

impl Display for Plot<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut findings = Vec::from_iter(&self.0.findings);
        findings.sort_by(|a, b| a.found_after_seconds.total_cmp(&b.found_after_seconds));
        // Merged runs are taken to have started together.
        let end = self.0.runs.iter().map(|run| run.seconds).fold(0.1, f64::max);
        let total = findings.len().max(1);
        let x = |seconds: f64| LEFT + (RIGHT - LEFT) * seconds / end;
        let y = |count: usize| BOTTOM - (BOTTOM - TOP) * count as f64 / total as f64;

        writeln!(f, r#"<svg viewBox="0 0 900 200" role="img" aria-label="Findings over time">"#)?;
        for count in (0..=total).step_by(total.div_ceil(4)) {
            let y = y(count);
            writeln!(f, r#"<path class="grid" d="M{LEFT} {y:.1}H{RIGHT}"/>"#)?;
            writeln!(f, r#"<text x="30" y="{:.1}" text-anchor="end">{count}</text>"#, y + 4.0)?;
        }
        for seconds in (0..=4).map(|quarter| end * f64::from(quarter) / 4.0) {
            let (x, label) = (x(seconds), duration(seconds));
            writeln!(f, r#"<text x="{x:.1}" y="192" text-anchor="middle">{label}</text>"#)?;
        }
        let points = || (1..).zip(&findings).map(|(n, found)| (x(found.found_after_seconds), y(n)));
        let stairs: String = points().map(|(x, y)| format!("H{x:.1}V{y:.1}")).collect();
        writeln!(f, r#"<path class="line" d="M{LEFT} {BOTTOM}{stairs}H{RIGHT}"/>"#)?;
        for ((x, y), finding) in points().zip(&findings) {
            let title = html_escape::encode_text(&finding.title);
            write!(f, r##"<a href="#{}"><circle cx="{x:.1}" cy="{y:.1}" r="4">"##, finding.name)?;
            writeln!(f, "<title>{title}</title></circle></a>")?;
        }
        writeln!(f, "</svg>")
    }
}

pub(super) fn duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}
