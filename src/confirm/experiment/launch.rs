//! Experiments on a launch as a whole: its geometry and its arguments.

use super::{Answer, CONTROL, Case, Design, Rig, WRITTEN};
use crate::confirm::inputs::Plant;
use crate::confirm::job::{Observed, RuntimeEvent, Trial, TrialOutcome};
use crate::confirm::slice::Depth;
use crate::confirm::translate::{Code, Result};
use crate::ir::SymbolRef;

/// Grids with more threads than this are not run in full.
const MOST_THREADS: u64 = 1 << 26;

pub fn spell([x, y, z]: [u32; 3]) -> String {
    format!("({x}, {y}, {z})")
}

fn count(sizes: [u32; 3]) -> u64 {
    sizes.iter().fold(1, |all, size| all.saturating_mul(u64::from(*size)))
}

/// The nearest block that CUDA accepts.
fn legal_block([x, y, z]: [u32; 3]) -> [u32; 3] {
    let mut block = [x.clamp(1, 1024), y.clamp(1, 1024), z.clamp(1, 64)];
    while count(block) > 1024 {
        block.iter_mut().max().into_iter().for_each(|largest| *largest /= 2);
    }
    block
}

impl Case<'_> {
    pub(super) fn geometry(&self, uncovered: Option<&SymbolRef>) -> Result<Answer> {
        let mut rig = Rig::new(
            self.lab.program,
            Design {
                controls: self.repaired_variants(),
                depth: Some(Depth::Results),
                ..self.design()
            },
        )?;
        if !matches!(rig.code, Code::Kernel(_)) {
            return Err("the launch shape of a compute region is the compiler's choice".into());
        }
        let (grid, block) = (rig.geometry.grid, rig.geometry.block);
        let legal =
            [0, 1, 2].map(|axis| grid[axis].clamp(1, if axis == 0 { u32::MAX / 2 } else { 65535 }));
        let is_legal = legal == grid && legal_block(block) == block;
        let (mut larger, mut wider) = (legal.map(|size| size.min(2)), legal_block(block));
        let repaired = is_legal && rig.has_repair();
        if repaired {
            larger = grid;
        } else if is_legal {
            let axes = rig.translator.uses.block_axes;
            larger = [0, 1, 2].map(|axis| {
                if axes[axis] { (grid[axis] * 2).min(65535).max(grid[axis]) } else { grid[axis] }
            });
            wider = if larger == grid {
                legal_block([block[0] * 2, block[1], block[2]])
            } else {
                block
            };
        }
        if is_legal && count(larger).saturating_mul(count(wider)) > MOST_THREADS {
            return Err("a grid too large to run in full".into());
        }
        let in_full = |name| Trial { sampled: false, ..rig.trial(name) };
        let trials = vec![
            Trial { grid: larger, block: wider, repaired, ..in_full(CONTROL) },
            Trial { compare: true, ..in_full(WRITTEN) },
        ];
        rig.run(self.lab.machine, trials)?;

        rig.observed(CONTROL)?;
        let [given, control] = [(grid, block), (larger, wider)]
            .map(|(grid, block)| format!("grid {} and block {}", spell(grid), spell(block)));
        let control = if repaired { "the suggested repair".into() } else { control };
        let (is_confirmed, evidence) = match rig.outcome(WRITTEN) {
            Some(TrialOutcome::Refused(why)) => (
                true,
                format!("the launch with {given} is refused ({why}); with {control} it runs"),
            ),
            _ => {
                let Observed { differing, compared, .. } = rig.observed(WRITTEN)?;
                let name =
                    uncovered.map_or(String::new(), |symbol| format!(" over `{}`", symbol.name));
                (
                    *differing > 0 && rig.layout.folded.is_empty(),
                    format!(
                        "with {given}{name}, {differing} of the {compared} results of a run with {control} are missing or different"
                    ),
                )
            }
        };
        Ok(rig.answer(is_confirmed, evidence, None))
    }

    /// The kernel gets the bare address that its caller would pass.
    pub(super) fn misread(&self, symbol: &SymbolRef) -> Result<Answer> {
        let design = Design {
            depth: Some(Depth::Results),
            scratch: Vec::from_iter((!symbol.ty.is_array()).then(|| symbol.clone())),
            ..self.planting(symbol, &[], false, Plant::Misread)
        };
        let mut rig = self.planted_rig(design, symbol)?;
        let control = Trial { planted: false, ..rig.trial(CONTROL) };
        rig.run(self.lab.machine, vec![control, Trial { compare: true, ..rig.trial(WRITTEN) }])?;

        let (control, written) = (rig.observed(CONTROL)?, rig.observed(WRITTEN)?);
        let is_new = |event: &&RuntimeEvent| {
            event.is_out_of_range() && control.events.iter().all(|it| it.probe != event.probe)
        };
        let stray = written.events.iter().find(is_new);
        let differs = rig.can_compare([control, written]) && written.differing > 0;
        let seen = stray.map_or_else(
            || format!("{} of {} results differ", written.differing, written.compared),
            |event| rig.describe(event),
        );
        let (name, part) =
            (&symbol.name, if symbol.ty.is_array() { "descriptor" } else { "value" });
        let evidence = format!(
            "with an address for the {part} of `{name}`, {seen}; the control passes its {part}"
        );
        let traced = format!("the compiler passes `{name}` by its bare address");
        Ok(rig.answer(stray.is_some() || differs, evidence, Some(traced)))
    }
}
