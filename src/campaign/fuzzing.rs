//! How a campaign makes variants: one set of options and donors for all its originals.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::features::Restraint;
use super::roster::Selection;
use super::sources::{Reader, is_plain};
use crate::parallel::map_in_parallel;
use crate::random::Random;
use crate::system::donor_list;
use crate::{FuzzOptions, Fuzzer, Shader, Variant};

/// A loaded module takes ten times the memory of its binary, so more than these stay binaries.
const MOST_LOADED_DONORS: usize = 64;
const DONORS_OF_A_VARIANT: usize = 8;

pub(crate) struct Fuzzing {
    options: FuzzOptions,
    donors: Donors,
}

enum Donors {
    BuiltIn,
    Few(Arc<[Shader]>),
    Many(Vec<Vec<u8>>),
}

impl Fuzzing {
    /// `options` have no donors. Those come from `list`, a folder or a file of paths.
    pub(crate) fn new(
        options: FuzzOptions,
        list: Option<&Path>,
        reader: &Reader,
        originals: &Selection,
    ) -> Result<Self> {
        // Bad options are an error, and no fault of each variant.
        Fuzzer::new(&Shader::load(crate::corpus::EMBEDDED[0].module)?, options.clone())?;
        let Some(list) = list else { return Ok(Self { options, donors: Donors::BuiltIn }) };
        let mut paths = donor_list::read(list)?;
        if originals.is_plain && list.is_dir() {
            paths.retain(|path| is_plain(list, path));
        }
        let outcomes = map_in_parallel(&paths, reader.jobs, |path| {
            let module = reader.module(list, path)?;
            Shader::load(&module)
                .with_context(|| format!("'{}' is not a valid module", path.display()))?;
            Ok(module)
        })?;
        let modules = donor_list::usable(list, outcomes, reader.on_warning)?;
        let donors = match modules.len() {
            ..=MOST_LOADED_DONORS => Donors::Few(load(&modules)?),
            _ => Donors::Many(modules),
        };
        Ok(Self { options, donors })
    }

    pub(super) fn fuzz(
        &self,
        shader: &Shader,
        seed: u32,
        restraint: &Restraint,
    ) -> Result<Variant> {
        let mut options = self.options.clone();
        restraint.shape_variant(&mut options);
        let fuzzer = Fuzzer::new(shader, options)?;
        match &self.donors {
            Donors::BuiltIn => fuzzer.fuzz(seed),
            Donors::Few(donors) => fuzzer.with_donors(donors.clone()).fuzz(seed),
            Donors::Many(all) => {
                // Not the stream from which the fuzzer chooses its passes.
                let mut random = Random::new(!seed);
                let drawn = (0..DONORS_OF_A_VARIANT).map(|_| &all[random.below(all.len())]);
                fuzzer.with_donors(load(drawn)?).fuzz(seed)
            }
        }
    }
}

fn load<'a>(modules: impl IntoIterator<Item = &'a Vec<u8>>) -> Result<Arc<[Shader]>> {
    modules.into_iter().map(|module| Shader::load(module)).collect()
}
