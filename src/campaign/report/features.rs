//! What was tested, so that a user can judge a green run.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::campaign::store::{Run, Uses};
use crate::semantics::named_features;

/// How one named feature fared on one route.
#[derive(Serialize)]
pub(crate) struct Coverage {
    pub(super) feature: &'static str,
    /// It is empty for a bare command or driver.
    pub route: String,
    #[serde(flatten)]
    pub(super) uses: Uses,
    pub status: Status,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Status {
    Tested,
    NeverTried,
    /// Modules with it were run, and none passed or failed.
    AlwaysRefused,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::Tested => "tested",
            Self::NeverTried => "never tried",
            Self::AlwaysRefused => "always refused",
        })
    }
}

/// By feature, and then by route.
pub(super) fn coverage(runs: &[Run]) -> Vec<Coverage> {
    let mut all = Vec::new();
    for feature in named_features::all() {
        let mut routes: BTreeMap<&str, Uses> = BTreeMap::new();
        for run in runs {
            for route in &run.toolchain.routes {
                let own =
                    run.scores.get(&route.label).and_then(|score| score.features.get(feature));
                routes.entry(&route.label).or_default().add(own.copied().unwrap_or_default());
            }
        }
        all.extend(routes.into_iter().map(|(route, uses)| {
            let status = match uses {
                Uses { tests: 0, .. } => Status::NeverTried,
                Uses { counted: 0, .. } => Status::AlwaysRefused,
                _ => Status::Tested,
            };
            Coverage { feature, route: route.to_owned(), uses, status }
        }));
    }
    all
}
