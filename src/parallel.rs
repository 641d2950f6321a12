//! Sharing a list of jobs between threads.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context as _, Result};

/// As much as a main thread has, so that what works in a single run works in a batch.
pub(crate) const STACK_BYTES: usize = 8 << 20;

/// Stops handing out items after an error. The calling thread is one of the `jobs`.
pub(crate) fn for_each_in_parallel<T>(
    items: impl Iterator<Item = T> + Send,
    jobs: NonZeroUsize,
    each: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    let jobs = jobs.get().min(items.size_hint().1.unwrap_or(usize::MAX));
    let items = Mutex::new(Some(items));
    let queue = || items.lock().unwrap_or_else(PoisonError::into_inner);
    let stop = |_: &anyhow::Error| *queue() = None;
    let work =
        || std::iter::from_fn(|| queue().as_mut()?.next()).try_for_each(&each).inspect_err(stop);
    std::thread::scope(|scope| {
        let spawn = |_| {
            let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
            builder.spawn_scoped(scope, work).context("cannot start a thread").inspect_err(stop)
        };
        let others = (1..jobs).map(spawn).collect::<Result<Vec<_>>>()?;
        let own = work();
        (others.into_iter())
            .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .fold(own, Result::and)
    })
}

/// The results are in the order of the items.
pub(crate) fn map_in_parallel<T: Sync, R: Send>(
    items: &[T],
    jobs: NonZeroUsize,
    each: impl Fn(&T) -> R + Sync,
) -> Result<Vec<R>> {
    let mut results = Vec::from_iter(items.iter().map(|_| None));
    for_each_in_parallel(items.iter().zip(&mut results), jobs, |(item, result)| {
        *result = Some(each(item));
        Ok(())
    })?;
    Ok(results.into_iter().flatten().collect())
}
