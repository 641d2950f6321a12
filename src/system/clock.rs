//! The time by which a campaign keeps to its `--time`.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Tests name a file in this variable. The clock then stands still, but for a second with each byte
/// that the file grows by, so that events decide when the time is up and the machine's load does not.
const TEST_CLOCK: &str = "SPIRV_FUZZ_TEST_CLOCK";

pub(crate) fn now() -> Instant {
    static STOPPED: LazyLock<Option<(Instant, PathBuf)>> =
        LazyLock::new(|| Some((Instant::now(), std::env::var_os(TEST_CLOCK)?.into())));
    match &*STOPPED {
        Some((start, file)) => {
            *start + Duration::from_secs(file.metadata().map_or(0, |it| it.len()))
        }
        None => Instant::now(),
    }
}
