//! The words of directives: their names, their clauses, and which go together.

use super::written::{ClauseKind, DirectiveKind, KEYWORDS};
use crate::ir::ReductionOp;

/// What a directive's name stands for.
#[derive(Clone, Copy)]
pub struct DirectiveHead {
    pub kind: DirectiveKind,
    pub combined: bool,
    /// The clause that takes the arguments written straight after the name.
    pub own_clause: Option<ClauseKind>,
}

const KINDS: [DirectiveKind; 17] = {
    use DirectiveKind::*;
    [
        Parallel, Serial, Kernels, Loop, Data, EnterData, ExitData, HostData, Update, Wait, Atomic,
        Cache, Declare, Routine, Init, Shutdown, Set,
    ]
};

/// `name` is in lower case, with no blanks and no `end`.
pub fn head(name: &str) -> Option<DirectiveHead> {
    use DirectiveKind as Kind;
    let (kind, combined, own_clause) = match name {
        "kerneldo" => (Kind::CufKernel, false, Some(ClauseKind::Collapse)),
        "wait" => (Kind::Wait, false, Some(ClauseKind::Wait)),
        "cache" => (Kind::Cache, false, Some(ClauseKind::Cache)),
        "routine" => (Kind::Routine, false, Some(ClauseKind::Routine)),
        "region" => (Kind::Kernels, false, None),
        "dataregion" => (Kind::Data, false, None),
        "do" | "for" => (Kind::Loop, false, None),
        "updatein" => (Kind::Update, false, Some(ClauseKind::UpdateDevice)),
        "updateout" => (Kind::Update, false, Some(ClauseKind::UpdateSelf)),
        "mirror" => (Kind::Declare, false, Some(ClauseKind::Create)),
        "reflected" => (Kind::Declare, false, Some(ClauseKind::Present)),
        _ => {
            let plain =
                KINDS.into_iter().find(|kind| kind.spelling(false).replace(' ', "") == name);
            if let Some(kind) = plain {
                return Some(DirectiveHead { kind, combined: false, own_clause: None });
            }
            let construct = ["loop", "do", "for"].iter().find_map(|end| name.strip_suffix(end))?;
            (head(construct)?.kind, true, None)
        }
    };
    Some(DirectiveHead { kind, combined, own_clause })
}

/// Every modern directive name.
pub fn directive_names() -> impl Iterator<Item = &'static str> {
    KINDS.into_iter().flat_map(|kind| [kind.spelling(false), kind.spelling(true)])
}

const STRUCTURED: &str = "copy copyin copyout create no_create present deviceptr attach default";
const QUEUED: &str = "async wait if device_type";
const SIZED: &str = "self num_gangs num_workers vector_length";
const PRIVATE: &str = "private firstprivate reduction";
const LOOP: &str = "collapse gang worker vector seq independent auto tile device_type private \
                    reduction shortloop cache";

/// The clauses that a directive takes, in their modern spelling.
pub fn clauses_of(head: DirectiveHead) -> impl Iterator<Item = &'static str> {
    use DirectiveKind::*;
    let own: &[&str] = match head.kind {
        Parallel => &[STRUCTURED, QUEUED, SIZED, PRIVATE],
        Serial => &[STRUCTURED, QUEUED, "self", PRIVATE],
        Kernels => &[STRUCTURED, QUEUED, SIZED],
        CufKernel => &["reduction"],
        Loop => &[LOOP],
        Data => &[STRUCTURED, QUEUED],
        EnterData => &["copyin create attach async wait if"],
        ExitData => &["copyout delete detach finalize async wait if"],
        HostData => &["use_device if if_present"],
        Update => &["self host device if_present", QUEUED],
        Wait => &["async if"],
        Atomic => &["read write update capture if"],
        Cache | OpenMp(_) => &[],
        Declare => &["copy copyin copyout create present deviceptr device_resident link"],
        Routine => &["gang worker vector seq bind device_type nohost"],
        Init | Shutdown => &["device_type device_num if"],
        Set => &["default_async device_type device_num if"],
    };
    own.iter().copied().chain(head.combined.then_some(LOOP)).flat_map(str::split_whitespace)
}

/// The clause that a standard alias stands for.
pub fn unaliased(word: &str) -> &str {
    let moved = word.strip_prefix("present_or_").or_else(|| word.strip_prefix('p'));
    match (word, moved) {
        (_, Some(clause @ ("copy" | "copyin" | "copyout" | "create"))) => clause,
        ("dtype", _) => "device_type",
        ("reduce", _) => "reduction",
        _ => word,
    }
}

/// A PGI Accelerator clause: what it does now, and its successor if a clause can say it.
pub fn legacy_clause(
    word: &str,
    head: DirectiveHead,
) -> Option<(Option<ClauseKind>, Option<&'static str>)> {
    let on_loop = head.combined || head.kind == DirectiveKind::Loop;
    Some(match word {
        "local" => (Some(ClauseKind::Create), Some("create")),
        "updatein" => (Some(ClauseKind::UpdateDevice), None),
        "updateout" => (Some(ClauseKind::UpdateSelf), None),
        "mirror" => (Some(ClauseKind::Create), Some("create")),
        "parallel" if on_loop => (Some(ClauseKind::Gang), Some("gang")),
        "host" if on_loop => (Some(ClauseKind::Seq), Some("seq")),
        "unroll" | "kernel" if on_loop => (None, None),
        _ => return None,
    })
}

/// `default` and `reduction` get their final kind from their arguments.
pub fn clause(word: &str, on: DirectiveKind) -> Option<ClauseKind> {
    use ClauseKind::*;
    match word {
        "self" if on == DirectiveKind::Update => Some(UpdateSelf),
        "host" => Some(UpdateSelf),
        "default" => Some(DefaultPresent),
        "reduction" => Some(Reduction(ReductionOp::Add)),
        "cache" | "shortloop" => Some(Cache),
        _ => KEYWORDS.iter().find(|(keyword, _)| *keyword == word).map(|(_, kind)| *kind),
    }
}

/// Whether the clause means nothing without arguments.
pub fn needs_arguments(kind: ClauseKind) -> bool {
    use ClauseKind::*;
    !matches!(
        kind,
        RunOnHost
            | IfPresent
            | Finalize
            | Async
            | Wait
            | Gang
            | Worker
            | Vector
            | Seq
            | Independent
            | Auto
            | Read
            | Write
            | Update
            | Capture
            | NoHost
            | Cache
    )
}

pub fn reduction(operator: &str) -> Option<ReductionOp> {
    Some(match operator {
        "+" | "-" => ReductionOp::Add,
        "*" => ReductionOp::Mul,
        "max" => ReductionOp::Max,
        "min" => ReductionOp::Min,
        "&" | "iand" => ReductionOp::BitAnd,
        "|" | "ior" => ReductionOp::BitOr,
        "^" | "ieor" => ReductionOp::BitXor,
        "&&" | ".and." => ReductionOp::And,
        "||" | ".or." => ReductionOp::Or,
        ".eqv." => ReductionOp::Eqv,
        ".neqv." | ".xor." => ReductionOp::Neqv,
        _ => return None,
    })
}

/// Whether `word` may stand before the colon of a data clause.
pub fn is_data_modifier(word: &str) -> bool {
    matches!(word, "always" | "alwaysin" | "alwaysout" | "capture" | "readonly" | "zero")
}

/// The known word that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_ascii_lowercase();
    let close = |known: &'a str| {
        let allowed = if known.len() < 6 { 1 } else { 2 };
        let distance = (word.len().abs_diff(known.len()) <= allowed)
            .then(|| strsim::osa_distance(&word, known))?;
        (distance <= allowed).then_some((distance, known))
    };
    known.filter_map(close).min().map(|(_, known)| known)
}
