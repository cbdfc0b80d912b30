//! Repairs, stated on the IR. The runner's control applies them, and `--fix` makes text edits.

use crate::ir::{Expr, Language, Name, Sharing, SymbolRef};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Safety {
    Safe,
    /// It may change results that the author intended.
    Unsafe,
}

/// Whether `--fix` may make a repair.
#[derive(Clone, Debug)]
pub enum Offer {
    Unsafe,
    /// Proved for the build that was analysed. It is safe if the text shows no other.
    Proved(Premise),
}

/// What a proof takes the text to hold.
#[derive(Clone, Debug)]
pub struct Premise {
    /// The code that the proof read, in which no preprocessor line may change a statement.
    pub code: Span,
    /// A name whose every use the proof must have seen.
    pub uses: Option<Uses>,
}

#[derive(Clone, Debug)]
pub enum Uses {
    /// A variable of this procedure.
    Variable { name: Name, procedure: Span },
    /// A kernel with these launches.
    Kernel { name: Name, launches: Vec<Span> },
}

/// Directives, statements and expressions are named by their spans.
#[derive(Clone, Debug)]
pub enum Repair {
    /// Moves `symbol` to a clause of this kind, making the clause if there is none.
    AddClause { directive: Span, sharing: Sharing, symbol: SymbolRef, language: Language },
    /// Lets only the threads for which `condition` holds run these neighbouring statements.
    AddGuard { statements: Span, condition: Expr, language: Language },
    /// Replaces an expression: a wrong guard, a clause's section, a size.
    Replace { old: Span, new: Expr, language: Language },
    /// Puts a block-wide barrier before a statement.
    AddBarrier { before: Span, language: Language },
    /// Makes an update atomic.
    AddAtomic { statement: Span, language: Language, notation: crate::ir::Notation },
    /// Respells part of a directive.
    Respell { old: Span, new: String },
}
