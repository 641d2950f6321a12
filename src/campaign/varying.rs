//! Failures whose message is never the same twice.

use super::signature::Signature;

/// Stands in a signature for any words.
const WILDCARD: &str = "‹…›";

impl Signature {
    pub(super) fn varies(&self) -> bool {
        self.text.contains(WILDCARD)
    }

    /// Whether `other` is this one, with any words in place of its wildcards.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let Some((start, rest)) = self.text.split_once(WILDCARD) else { return self == other };
        let (middle, end) = rest.rsplit_once(WILDCARD).unwrap_or(("", rest));
        let inside =
            other.text.strip_prefix(start.trim()).and_then(|it| it.strip_suffix(end.trim()));
        let holds_middle = inside.and_then(|inside| {
            let mut parts = middle.split(WILDCARD);
            parts.try_fold(inside, |rest, part| Some(rest.split_once(part.trim())?.1))
        });
        (self.kind, &self.place) == (other.kind, &other.place) && holds_middle.is_some()
    }

    /// One that covers this and the others, which are of its kind and place.
    pub(super) fn shared_with(&self, others: &[Self]) -> Self {
        let is_shared = |word: &str| others.iter().all(|it| it.text.split(' ').any(|w| w == word));
        let words = self.text.split(' ').map(|word| if is_shared(word) { word } else { WILDCARD });
        let mut words = Vec::from_iter(words);
        words.dedup_by(|a, b| *a == WILDCARD && *b == WILDCARD);
        let shared = Self { text: words.join(" "), ..self.clone() };
        match words != [WILDCARD] && others.iter().all(|other| shared.covers(other)) {
            true => shared,
            false => Self { text: WILDCARD.to_owned(), vague: true, ..shared },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::campaign::signature::Kind;

    #[test]
    fn only_the_words_that_vary_give_way() {
        let of = |text: &str| Signature::vague(Kind::Rejection, text);
        let shared = of("job abc: bad hint in xy z").shared_with(&[of("job q: bad hint in w")]);
        assert_eq!(shared.text, "job ‹…› bad hint in ‹…›");
        assert!(shared.covers(&of("job one two: bad hint in it")));
        assert!(!shared.covers(&of("job abc: bad loop in xy")));
        assert!(!shared.covers(&Signature { kind: Kind::Crash, ..of("job q: bad hint in w") }));
        assert_eq!(of("a b").shared_with(&[of("b a")]).text, WILDCARD);
    }
}
