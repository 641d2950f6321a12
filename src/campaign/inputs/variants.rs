//! Variants, which are made with one set of options and donors for all originals.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::{Input, Restraint, Test};
use crate::campaign::corpus::Reader;
use crate::campaign::toolchain::{Lane, Verdict, empty_shader};
use crate::parallel::map_in_parallel;
use crate::random::Random;
use crate::system::donor_list;
use crate::{FuzzOptions, Fuzzer, Length, Shader, Variant};

/// A loaded module takes ten times the memory of its binary, so more than these stay binaries.
const MOST_LOADED_DONORS: usize = 64;
const DONORS_OF_A_VARIANT: usize = 8;

/// A variant of what another input gives.
pub(super) struct VariantOf<'a> {
    pub input: Box<dyn Input + 'a>,
    pub fuzzing: &'a Fuzzing,
    /// Whether it gets the ordinary passes, and whether those of dressing.
    pub is_transformed: bool,
    pub is_dressed: bool,
    /// Its length is the limit, and is not drawn.
    pub is_longest: bool,
}

impl Input for VariantOf<'_> {
    fn name(&self) -> &str {
        self.input.name()
    }

    fn lanes(&self) -> &[Lane] {
        self.input.lanes()
    }

    fn make(&self, seed: u32, restraint: &Restraint) -> Result<Test, Verdict> {
        let test = self.input.make(seed, restraint)?;
        let mut options = self.fuzzing.options.clone();
        // Passes that the user has named stay.
        if options.passes.is_none() {
            options.wgsl |= restraint.is_for_wgsl;
            options.do_without(&restraint.unwanted());
        }
        if let (true, Length::AtMost(most)) = (self.is_longest, options.length) {
            options.length = Length::Exactly(most);
        }
        options.dressing = self.is_dressed;
        // The ordinary steps take every pointer for a legal one.
        let is_legal = !test.original.baseline.rules.is_before_legalization;
        let fuzz =
            |options| super::ours(|| self.fuzzing.fuzz(&test.original.shader, seed, options));
        let mut variant = match (self.is_transformed && is_legal, self.is_dressed) {
            (true, _) => fuzz(options.clone())?,
            (false, true) => fuzz(FuzzOptions { passes: Some(Vec::new()), ..options.clone() })?,
            (false, false) => test.variant.clone(),
        };
        // The user's shader has passed already, and to pass it again must not count as a test.
        let is_same = variant.module == test.variant.module;
        if test.is_users_shader && is_same && !(self.is_transformed && is_legal) {
            let passes = if is_legal { options.passes } else { Some(vec!["add-names".to_owned()]) };
            variant = fuzz(FuzzOptions { passes, ..options })?;
        }
        Ok(Test { variant, is_users_shader: false, features: None, ..test })
    }
}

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
    pub(crate) fn new(options: FuzzOptions, list: Option<&Path>, reader: &Reader) -> Result<Self> {
        // Bad options are an error, and no fault of each variant.
        Fuzzer::new(&Shader::load(&empty_shader())?, options.clone())?;
        let Some(list) = list else { return Ok(Self { options, donors: Donors::BuiltIn }) };
        let paths = donor_list::read(list)?;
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

    pub(super) fn dresses(&self) -> bool {
        self.options.dressing
    }

    fn fuzz(&self, shader: &Shader, seed: u32, options: FuzzOptions) -> Result<Variant> {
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
