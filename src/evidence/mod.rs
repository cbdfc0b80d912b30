//! Doubts, and the one function that turns them into a severity.
//!
//! A doubt is recorded where knowledge is lost. Objects, paths and examples carry theirs, and a
//! finding inherits them, so a rule can add a doubt but never forget one.

use crate::source::{Severity, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The fault is one if this holds. It completes the words "assumes that".
    Assumption(String, Option<Span>),
    /// It is not known whether there is a fault at all, for this cause, in a few fixed words.
    Undecided(&'static str),
    /// It is so, but does no harm, for this reason.
    Harmless(&'static str),
    /// The results are right, but time is wasted.
    Slow,
    /// It comes from a quick look, and must be found again by a thorough one.
    Unexamined,
}

/// All that stands between a finding and its proof.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Evidence(Vec<Doubt>);

impl Evidence {
    pub const PROVEN: Self = Self(Vec::new());

    /// The severity, or why the check stays undecided.
    pub fn verdict(&self) -> Result<Severity, &'static str> {
        let severity = |doubt: &Doubt| match doubt {
            Doubt::Assumption(..) => Ok(Severity::Warning),
            Doubt::Harmless(_) | Doubt::Slow => Ok(Severity::Note),
            Doubt::Undecided(cause) => Err(*cause),
            Doubt::Unexamined => Err("a call was not examined"),
        };
        self.0.iter().try_fold(Severity::Error, |least, doubt| Ok(least.min(severity(doubt)?)))
    }

    pub fn add(&mut self, doubt: Doubt) {
        if !self.0.contains(&doubt) {
            self.0.push(doubt);
        }
    }

    pub fn absorb(&mut self, other: &Evidence) {
        other.0.iter().for_each(|doubt| self.add(doubt.clone()));
    }

    /// Adds an assumption, if it `is_needed`.
    pub fn assume_if(&mut self, is_needed: bool, assumption: &str) {
        if is_needed {
            self.add(Doubt::assuming(assumption));
        }
    }

    pub fn doubts(&self) -> &[Doubt] {
        &self.0
    }

    pub fn assumptions(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|doubt| match doubt {
            Doubt::Assumption(text, _) => Some(text.as_str()),
            _ => None,
        })
    }

    /// Why it does no harm.
    pub fn harmless_reasons(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|doubt| {
            if let Doubt::Harmless(reason) = doubt { Some(*reason) } else { None }
        })
    }

    pub fn is_unexamined(&self) -> bool {
        self.0.contains(&Doubt::Unexamined)
    }
}

impl Doubt {
    pub fn assuming(assumption: impl Into<String>) -> Self {
        Self::Assumption(assumption.into(), None)
    }
}

impl From<Doubt> for Evidence {
    fn from(doubt: Doubt) -> Self {
        Self(vec![doubt])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gravest_doubt_decides() {
        let mut evidence = Evidence::PROVEN;
        assert_eq!(evidence.verdict(), Ok(Severity::Error));
        evidence.assume_if(true, "it is reached");
        assert_eq!(evidence.verdict(), Ok(Severity::Warning));
        evidence.add(Doubt::Harmless("nothing reads it"));
        assert_eq!(evidence.verdict(), Ok(Severity::Note));
        evidence.add(Doubt::Undecided("depends on data"));
        assert_eq!(evidence.verdict(), Err("depends on data"));
    }
}
