//! The call graph, walked on demand through the uses of function ids.

use rustc_hash::FxHashSet;

use crate::ir::{EntryPoint, Function, Inst, Module};

/// `root` and all that `neighbours` leads to, `root` first.
fn closure<I: Iterator<Item = Function>>(
    root: Function,
    neighbours: impl Fn(Function) -> I,
) -> Vec<Function> {
    let (mut found, mut seen) = (vec![root], FxHashSet::default());
    let mut done = 0;
    while let Some(&function) = found.get(done) {
        found.extend(neighbours(function).filter(|&next| next != root && seen.insert(next)));
        done += 1;
    }
    found
}

impl Module {
    /// A function and all that call it, directly or not.
    pub(crate) fn with_callers(&self, function: Function) -> Vec<Function> {
        closure(function, |callee| self.calls(callee).filter_map(|call| self.function_of(call)))
    }

    /// A function and all that it calls, directly or not.
    pub(crate) fn with_callees(&self, function: Function) -> Vec<Function> {
        closure(function, |caller| self.body(caller).filter_map(|inst| self.callee(inst)))
    }

    /// The entry points that are among `functions`.
    pub(crate) fn entry_points_among(&self, functions: &[Function]) -> Vec<&EntryPoint> {
        let is_among = |entry: &&EntryPoint| {
            self.function(entry.function).is_some_and(|function| functions.contains(&function))
        };
        self.entry_points().iter().filter(is_among).collect()
    }

    pub(crate) fn entry_points_reaching(&self, function: Function) -> Vec<&EntryPoint> {
        self.entry_points_among(&self.with_callers(function))
    }

    /// Whether `test` accepts one of `insts`, or anything in a function that they call.
    pub(crate) fn any_executed(
        &self,
        insts: impl Iterator<Item = Inst>,
        test: impl Fn(Inst) -> bool,
    ) -> bool {
        let (mut pending, mut seen) = (Vec::new(), FxHashSet::default());
        let mut visit = |inst, pending: &mut Vec<Function>| {
            pending.extend(self.callee(inst).filter(|&callee| seen.insert(callee)));
            test(inst)
        };
        if insts.into_iter().any(|inst| visit(inst, &mut pending)) {
            return true;
        }
        while let Some(function) = pending.pop() {
            if self.is_frozen(function) || self.body(function).any(|i| visit(i, &mut pending)) {
                return true;
            }
        }
        false
    }
}
