//! Compares two outputs of the same inputs, number by number.

use super::allowed::{Allowed, Reading};
use super::output::{Output, Place};
use super::tolerance::Tolerance;

/// What says whether two values agree.
#[derive(Clone, Copy)]
pub(crate) enum Yardstick<'a> {
    Tolerance(Tolerance),
    /// Both outputs are a driver's, and this is what the interpreter made of the first module.
    Bounds(&'a Output),
    /// The first output is the interpreter's.
    First,
}

impl From<Tolerance> for Yardstick<'_> {
    fn from(tolerance: Tolerance) -> Self {
        Self::Tolerance(tolerance)
    }
}

impl Yardstick<'_> {
    pub(super) fn admits(self, first: &Output, second: &Output, place: Place) -> bool {
        let (a, b) = (first.reading(place), second.reading(place));
        match self {
            Self::Tolerance(tolerance) => tolerance.admits(a, b),
            Self::Bounds(bounds) => {
                let right = bounds.reading(place);
                if a.bits == b.bits || !right.allowed.is_pinned() {
                    true
                } else if bounds.allowed(place).is_pinned() {
                    right.overlaps(a) && right.overlaps(b)
                } else {
                    // The driver's subgroups decide the value, but for both modules alike.
                    Tolerance::DEFAULT.admits(a, b)
                }
            }
            Self::First => {
                let is_one_device = second.steps > 0;
                let expected = if is_one_device { a.allowed } else { first.allowed(place) };
                // The first's range holds for every allowed rewrite, so a plain value outside it shows
                // that precision was lost, however wide the second's own range is.
                let keeps_precision = || !second.has_plain_values || a.is_near_plain(b);
                match b.allowed {
                    _ if !expected.is_pinned() => true,
                    Allowed::Undefined(_) => false,
                    Allowed::Open => keeps_precision(),
                    Allowed::Within { .. } => a.overlaps(b) && keeps_precision(),
                    Allowed::Exact => a.overlaps(b),
                }
            }
        }
    }

    /// What is right at a place, if that is known.
    fn right_value(self, first: &Output, place: Place) -> Option<String> {
        match self {
            Self::Tolerance(_) => None,
            Self::Bounds(bounds) if !bounds.allowed(place).is_pinned() => None,
            Self::Bounds(bounds) => Some(bounds.reading(place).show_allowed()),
            Self::First => Some(first.reading(place).show_allowed()),
        }
    }

    /// The first description has both values, and the second only what is needed to see the fault.
    fn describe(self, first: &Output, second: &Output, place: Place) -> [String; 2] {
        let readings = [first.reading(place), second.reading(place)];
        let mut values = readings.map(Reading::show);
        if values[0] == values[1] {
            // Two NaNs.
            values = readings.map(|reading| format!("{:#x}", reading.bits));
        }
        let ([a, b], name, right) = (values, first.name(place), self.right_value(first, place));
        let remark = right.as_ref().map(|it| format!("; the right value is {it}"));
        let expected = right.filter(|right| *right != b).unwrap_or_else(|| a.clone());
        [
            format!("{name}: {a} against {b}{}", remark.unwrap_or_default()),
            format!("{name}: expected {expected}, got {b}"),
        ]
    }
}

/// Where two outputs first differ, and how widely.
#[derive(Clone, Debug)]
pub(crate) struct Difference {
    /// The place, the two values and, if it is known, the right one.
    first: String,
    plain: String,
    differing: usize,
    total: usize,
}

impl Difference {
    /// For a report, in which the first output is the expected one.
    pub(crate) fn in_plain_words(&self) -> String {
        format!("{} ({} of {} values differ)", self.plain, self.differing, self.total)
    }
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { first, differing, total, .. } = self;
        write!(f, "{differing} of {total} values differ, first at {first}")
    }
}

/// The outputs that these compare must come from the same [`super::Inputs`].
impl Output {
    /// `None` if they agree.
    pub(crate) fn difference<'a>(
        &self,
        other: &Self,
        yardstick: impl Into<Yardstick<'a>>,
    ) -> Option<Difference> {
        let yardstick = yardstick.into();
        let mut differing = self.places().filter(|&place| !yardstick.admits(self, other, place));
        let [first, plain] = yardstick.describe(self, other, differing.next()?);
        Some(Difference { first, plain, differing: 1 + differing.count(), total: self.len() })
    }

    /// Holds `found` to this output, which is the interpreter's.
    pub(crate) fn check(&self, found: &Self) -> Option<Difference> {
        self.difference(found, Yardstick::First)
    }

    /// The name of each exact or bounded value, and what is allowed there.
    #[cfg(feature = "cli")]
    pub(crate) fn in_words(
        &self,
        places: impl Iterator<Item = Place>,
    ) -> impl Iterator<Item = (String, String)> {
        let pinned = places.filter(|&place| self.allowed(place).is_pinned());
        pinned.map(|place| (self.name(place), self.reading(place).show_allowed()))
    }

    /// Every place at which [`Self::check`] objects.
    pub(crate) fn wrong_values(&self, found: &Self) -> Vec<Place> {
        self.places().filter(|&place| !Yardstick::First.admits(self, found, place)).collect()
    }
}
