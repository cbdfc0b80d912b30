//! Findings, with what confirms them and what repairs them.

pub mod baseline;
mod identity;
mod repair;
pub mod suppression;
mod witness;

pub use identity::Identity;
pub use repair::{Offer, Premise, Repair, Safety, Uses};
pub use witness::{Confirmation, Fault, Verdict, Witness};

use crate::evidence::{Doubt, Evidence};
pub use crate::source::Severity;
use crate::source::Span;

/// Messages start in lower case, have no final full stop, and quote code in backticks.
#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static str,
    /// What its evidence gives, until a setting says otherwise.
    pub severity: Severity,
    pub evidence: Evidence,
    pub span: Span,
    /// The variable or procedure at fault, as the source spells it.
    pub symbol: String,
    /// The findings that it stands for, if it is a group of several.
    pub members: Vec<Finding>,
    /// Findings of one rule that share one of these places share their repair.
    pub causes: Vec<Span>,
    /// The calls that lead to the fault, outermost first, with the conditions on each.
    pub route: Vec<Related>,
    /// The name that baselines know it by, where `symbol` is a part of that variable.
    pub whole: Option<String>,
    pub message: String,
    pub help: String,
    pub related: Vec<Related>,
    pub repair: Option<Repair>,
    /// `None` where the repair serves only as the runner's control.
    pub offer: Option<Offer>,
    /// `None` for a finding about host code alone.
    pub witness: Option<Witness>,
    pub confirmation: Option<Confirmation>,
    /// The named builds that have it, where the settings have any.
    pub builds: Vec<String>,
    /// It is withdrawn if an entry that sees more finds its place to be right.
    pub scope: EntryScope,
}

/// How much of the program an entry sees around a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EntryScope {
    /// A kernel, without its launch.
    Kernel,
    /// A lambda, without the function around it.
    Lambda,
    /// A procedure without its callers, which are all in its own file.
    Helper,
    /// A procedure, without its callers.
    Procedure,
    Program,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Related {
    pub span: Span,
    pub message: String,
}

/// How one question that a rule asks has ended. Where equal askers disagree, the later variant wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Outcome {
    /// It is not counted, but withdraws what an entry that sees less reports here.
    Settled,
    Proved,

    /// With the cause, in a few fixed words.
    Undecided(&'static str),
    Flagged,
}

impl Finding {
    /// The rule's name is filled in when the finding is reported.
    pub fn new(
        evidence: impl Into<Evidence>,
        span: Span,
        symbol: impl Into<String>,
        message: impl Into<String>,
    ) -> Self {
        let finding = Self {
            rule: "",
            severity: Severity::Error,
            evidence: Evidence::PROVEN,
            span,
            symbol: symbol.into(),
            members: Vec::new(),
            causes: Vec::new(),
            route: Vec::new(),
            whole: None,
            message: message.into(),
            help: String::new(),
            related: Vec::new(),
            repair: None,
            offer: None,
            witness: None,
            confirmation: None,
            builds: Vec::new(),
            scope: EntryScope::Program,
        };
        evidence.into().doubts().iter().cloned().fold(finding, Self::doubt)
    }

    pub fn part_of(self, whole: &str) -> Self {
        Self { whole: Some(whole.into()), ..self }
    }

    /// An undecided finding is only counted, so its severity is never seen.
    pub fn doubt(mut self, doubt: Doubt) -> Self {
        if let Doubt::Assumption(_, at) = &doubt {
            self = self.related(*at, "the assumption is about this");
        }
        self.evidence.add(doubt);
        self.severity = self.evidence.verdict().unwrap_or(Severity::Note);
        self
    }

    pub fn caused_at(mut self, cause: impl Into<Option<Span>>) -> Self {
        self.causes.extend(cause.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = help.into();
        self
    }

    /// Adds a related place, if there is one and the finding does not show it already.
    pub fn related(mut self, span: impl Into<Option<Span>>, message: impl Into<String>) -> Self {
        let shown =
            |span: &Span| *span == self.span || self.related.iter().any(|r| r.span == *span);
        if let Some(span) = span.into().filter(|span| !shown(span)) {
            self.related.push(Related { span, message: message.into() });
        }
        self
    }

    pub fn repair(mut self, repair: Repair, offer: impl Into<Option<Offer>>) -> Self {
        (self.repair, self.offer) = (Some(repair), offer.into());
        self
    }

    pub fn witness(mut self, witness: impl Into<Option<Witness>>) -> Self {
        self.witness = witness.into();
        self
    }

    /// Whether its experiment ran, and did not show the fault.
    pub fn was_not_reproduced(&self) -> bool {
        self.confirmation.as_ref().is_some_and(|it| it.verdict == Verdict::NotReproduced)
    }

    /// Whether a compiler may refuse the code, whether or not it runs.
    pub fn stops_the_build(&self) -> bool {
        matches!(self.rule, "ignored-directive" | "missing-routine" | "legacy-directive")
    }

    /// A note on a suppression comment is not: it says that the comment does not do its job.
    pub fn is_harmless(&self) -> bool {
        self.severity == Severity::Note
            && self.rule != suppression::UNUSED
            && self.evidence.harmless_reasons().next().is_some()
    }

    /// Why it is less than an error, and where it holds, a sentence each.
    pub fn reservations(&self) -> impl Iterator<Item = String> {
        let assumptions = self.evidence.assumptions().map(|it| format!("assumes that {it}"));
        let reasons = self.evidence.harmless_reasons().map(|it| format!("harmless: {it}"));
        assumptions.chain(reasons).chain(self.builds_in_words())
    }

    fn builds_in_words(&self) -> Option<String> {
        (!self.builds.is_empty()).then(|| format!("builds: {}", self.builds.join(", ")))
    }

    /// The primary place, then the related ones.
    pub fn places(&self) -> impl Iterator<Item = Span> {
        std::iter::once(self.span).chain(self.related.iter().map(|related| related.span))
    }
}
