//! Values that several commands take.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

/// Seconds, or a number with one of the units ms, s, m, h and d.
pub(super) fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86400.0), ("", 1.0)];
    let seconds =
        |(unit, scale)| Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * scale);
    (units.into_iter().find_map(seconds))
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a time above zero, such as 30, 500ms, 2.5s, 10m or 1h")
}

/// As in the reference, an empty file name is the same as leaving the flag out.
pub(super) fn file_name(value: &Option<OsString>) -> Option<&Path> {
    value.as_ref().filter(|name| !name.is_empty()).map(Path::new)
}

pub(super) fn all_cores() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

pub(super) fn program_size() -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=i64::from(crate::GenerateOptions::MAX_SIZE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_durations() {
        for (text, millis) in [("30", 30_000), ("500ms", 500), ("2.5s", 2500), ("10m", 600_000)] {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)));
        }
        for text in ["", "0", "-1", "soon", "inf", "nan", "1e40h"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
