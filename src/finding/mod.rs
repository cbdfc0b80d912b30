//! Findings, with what confirms them and what repairs them.

pub mod baseline;
mod identity;
mod repair;
pub mod suppression;
mod witness;

pub use identity::Identity;
pub use repair::{Repair, Safety};
pub use witness::{Confirmation, Fault, Verdict, Witness};

pub use crate::source::Severity;
use crate::source::Span;

/// Messages start in lower case, have no final full stop, and quote code in backticks.
#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    pub span: Span,
    /// The variable or procedure at fault, as the source spells it.
    pub symbol: String,
    pub message: String,
    pub help: String,
    pub related: Vec<Related>,
    pub repair: Option<(Repair, Safety)>,
    /// `None` for a finding about host code alone.
    pub witness: Option<Witness>,
    pub confirmation: Option<Confirmation>,
    /// Made with this much in sight, and withdrawn if an entry that sees more settles its place.
    pub provisional: Option<Sight>,
}

/// How much of the program an entry sees around some device code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sight {
    Kernel,
    /// A launch or region whose sizes an unseen caller passes.
    Launch,
    Whole,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Related {
    pub span: Span,
    pub message: String,
}

/// How one question that a rule asks has ended. Where askers disagree, the later variant wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// With the cause, in a few fixed words.
    Undecided(&'static str),
    Proved,
    Flagged,
}

impl Finding {
    /// The rule's name is filled in when the finding is reported.
    pub fn new(
        severity: Severity,
        span: Span,
        symbol: impl Into<String>,
        message: impl Into<String>,
    ) -> Self {
        Self {
            rule: "",
            severity,
            span,
            symbol: symbol.into(),
            message: message.into(),
            help: String::new(),
            related: Vec::new(),
            repair: None,
            witness: None,
            confirmation: None,
            provisional: None,
        }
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

    pub fn repair(mut self, repair: Repair, safety: Safety) -> Self {
        self.repair = Some((repair, safety));
        self
    }

    pub fn witness(mut self, witness: impl Into<Option<Witness>>) -> Self {
        self.witness = witness.into();
        self
    }

    /// The primary place, then the related ones.
    pub fn places(&self) -> impl Iterator<Item = Span> {
        std::iter::once(self.span).chain(self.related.iter().map(|related| related.span))
    }
}
