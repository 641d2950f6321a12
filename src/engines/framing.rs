//! Choosing how much of a GraphicsFuzz job's picture to draw. Its shader expects 256 by 256 pixels,
//! and most often gives the corner that we draw by default one colour.

use std::sync::Arc;

use crate::interpreter::interpret_within;
use crate::ir::Module;
use crate::proto::FactSequence;
use crate::scene::setup::Work;
use crate::scene::{Inputs, Settings};

const SIDES: [u32; 5] = [16, 32, 64, 128, 256];
/// Every test of a variant costs about as much.
const MOST_STEPS: u64 = 1 << 24;

/// With the smallest corner that has more than one colour, if a job leaves the size open.
pub(crate) fn framed(module: &Module, facts: &FactSequence, settings: Settings) -> Settings {
    let is_open = settings.given.choices.may_grow && settings.size == Settings::default().size;
    match is_open.then(|| least_telling_side(module, facts, &settings)).flatten() {
        Some(side) if [side; 2] != settings.size => {
            let mut given = (*settings.given).clone();
            given.choices.size = Some([side; 2]);
            settings.with(&Arc::new(given))
        }
        _ => settings,
    }
}

fn least_telling_side(module: &Module, facts: &FactSequence, settings: &Settings) -> Option<u32> {
    for side in SIDES {
        let settings = Settings { size: [side; 2], ..settings.clone() };
        let inputs = Inputs::derive(module, facts, &settings).ok()?;
        let outcome = interpret_within(module, &inputs, MOST_STEPS);
        let output = outcome.output().filter(|_| matches!(inputs.scene.work, Work::Draw(_)))?;
        if !output.is_flat() {
            return Some(side);
        }
        if 4 * output.steps > MOST_STEPS {
            break;
        }
    }
    None
}
