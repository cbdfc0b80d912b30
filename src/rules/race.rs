//! What the rules about racing iterations have in common: counting, places and the witness.

use super::advice::Advice;
use super::{Context, Sink};
use crate::analysis::device::sharing::{
    Hazard, HazardAccess, HazardKind, RegionSharing, SharingVerdict,
};
use crate::analysis::device::uses::Via;
use crate::analysis::safety::{self, Atomicity};
use crate::finding::{EntryScope, Fault, Finding, Offer, Outcome, Premise, Repair, Uses, Witness};
use crate::ir::{Execution, Iterations, Notation, Procedure, Sharing};

/// A hazard with the region that it is in.
pub struct RegionHazard<'a> {
    pub context: &'a Context<'a>,
    pub region: &'a RegionSharing,
    pub hazard: &'a Hazard,
}

/// Reports the hazards that `word` takes up, and counts the variables that the rule `asks` about.
pub fn check(
    context: &Context,
    sink: &mut Sink,
    asks: fn(&SharingVerdict) -> Option<Outcome>,
    word: fn(&RegionHazard) -> Option<Finding>,
) {
    for region in context.sharing() {
        let is_own = region.trace.procedure.id == context.procedure.id;
        // A caller's values are a sample, so they can show a race but cannot rule one out.
        sink.scope = if is_own { context.scope() } else { EntryScope::Procedure };
        for verdict in &region.verdicts {
            for hazard in verdict.hazards.iter().filter(|it| is_own || rests_on_values(it)) {
                let Some(mut finding) = word(&RegionHazard { context, region, hazard }) else {
                    continue;
                };
                if !is_own {
                    finding = region
                        .trace
                        .evidence()
                        .doubts()
                        .iter()
                        .cloned()
                        .fold(finding, Finding::doubt);
                }
                if is_own
                    && region.execution().is_some()
                    && region.trace.site.is_none()
                    && context.has_run_to_end()
                {
                    finding = finding
                        .doubt(crate::evidence::Doubt::Harmless("no path leads to the region"));
                }
                sink.report(finding);
            }
            if let Some(outcome) = asks(verdict).filter(|_| is_own && verdict.hazards.is_empty()) {
                sink.count(verdict.span, outcome);
            }
        }
    }
    sink.scope = context.scope();
}

fn rests_on_values(hazard: &Hazard) -> bool {
    use HazardKind::{Dependence, Overwrite, Scatter, Update};
    !hazard.symbol.ty.is_number()
        && matches!(hazard.kind, Dependence | Overwrite | Scatter(_) | Update)
}

pub fn outcome(doubt: Option<&'static str>) -> Outcome {
    doubt.map_or(Outcome::Proved, Outcome::Undecided)
}

impl RegionHazard<'_> {
    /// The procedure that holds the region.
    pub fn host(&self) -> &std::sync::Arc<Procedure> {
        &self.region.trace.procedure
    }

    pub fn advice(&self) -> Advice {
        match self.region.notation() {
            Notation::Concurrent => Advice(self.context.program.notation(self.host())),
            notation => Advice(notation),
        }
    }

    /// The finding at the write, with the loop and the other access as related places.
    pub fn finding(&self, message: String) -> Finding {
        let Hazard { write, other, name, directive, evidence, .. } = self.hazard;

        let mut finding = Finding::new(evidence.clone(), write.in_region(), name, message)
            .caused_at(*directive)
            .related(*directive, "runs in parallel");
        for touch in [write].into_iter().chain(other) {
            finding = finding.related(touch.span, self.describe(touch));
        }
        finding.witness(self.witness())
    }

    fn describe(&self, touch: &HazardAccess) -> String {
        let verb = if touch.writes { "written" } else { "read" };
        match &touch.call {
            None if touch.is_locked => format!(
                "`{}` is {verb} here, under a lock that keeps out only the threads of its own team that ask for it",
                self.hazard.name
            ),
            Some(Via { callee, .. }) => {
                format!("`{}` is {verb} here, during the call of `{callee}`", self.hazard.name)
            }
            None => format!("`{}` is {verb} here", self.hazard.name),
        }
    }

    /// `iterations i = 1 and i = 2`, or a plain word where there is no witness.
    pub fn iterations(&self) -> String {
        match self.hazard.meeting.as_ref().map(|meeting| &meeting.iterations) {
            Some([a, b]) if self.is_team() => format!("`{a}` and `{b}`"),
            Some([a, b]) => format!("iterations `{a}` and `{b}`"),
            None => "two iterations".into(),
        }
    }

    /// The iterations are the threads of a team, or the teams.
    pub fn is_team(&self) -> bool {
        self.region
            .trace
            .nests
            .iter()
            .any(|it| it.iterations != Iterations::Written && it.directive == self.hazard.directive)
    }

    /// Repairs the finding with a clause, which is offered as safe if `is_proved`.
    pub fn add_clause(&self, finding: Finding, sharing: Sharing, is_proved: bool) -> Finding {
        let Hazard { directive, symbol, .. } = self.hazard;
        let Procedure { language, span: procedure, .. } = **self.host();
        let uses = Uses::Variable { name: symbol.name.clone(), procedure };
        let repair =
            Repair::AddClause { directive: *directive, sharing, symbol: symbol.clone(), language };
        finding.repair(repair, self.offer(is_proved, Some(uses)))
    }

    pub fn is_do_concurrent(&self) -> bool {
        let found = safety::governed_loop(&self.host().body, self.hazard.directive);
        found.is_some_and(|(nest, _)| nest.directive().is_none())
    }

    fn offer(&self, is_proved: bool, uses: Option<Uses>) -> Offer {
        match safety::governed_loop(&self.host().body, self.hazard.directive) {
            // A team has no sequential meaning to keep.
            Some((nest, _)) if is_proved && !self.is_team() => {
                Offer::Proved(Premise { code: self.hazard.directive.to(nest.span), uses })
            }
            _ => Offer::Unsafe,
        }
    }

    pub fn add_atomic(&self, finding: Finding) -> Finding {
        let (program, procedure) = (self.context.program, self.host());
        let statement = self.hazard.write.statement;
        let offer = match safety::atomicity(program, procedure, self.hazard.directive, statement) {
            _ if self.region.execution() == Some(Execution::Grid) => None,
            // The standard allows no such directive in the loop.
            _ if self.is_do_concurrent() && self.advice().is_openmp() => None,
            Atomicity::Wrong => None,
            proof => Some(self.offer(proof == Atomicity::Suffices, None)),
        };
        finding.repair(
            Repair::AddAtomic {
                statement,
                language: procedure.language,
                notation: self.advice().0,
            },
            offer,
        )
    }

    /// For a fault that is no race, since each iteration has its own copy.
    pub fn with_wrong_result(&self, mut finding: Finding) -> Finding {
        let fault = Fault::WrongResult { symbol: self.hazard.symbol.clone() };
        finding.witness = finding.witness.map(|witness| Witness { fault, ..witness });
        finding
    }

    fn witness(&self) -> Option<Witness> {
        let values = self.hazard.meeting.as_ref().map(|it| it.needs.clone()).unwrap_or_default();
        let fault =
            Fault::Race { symbol: self.hazard.symbol.clone(), access: self.hazard.write.span };
        super::thread_story::witness(&self.region.trace, &values, fault)
    }
}
