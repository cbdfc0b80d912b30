//! What makes a finding the same one after its file has been edited.

use serde::{Deserialize, Serialize};

use super::Finding;
use crate::source::{FileKind, SourceFile};

const MOST_CODE_CHARS: usize = 160;

/// Baselines store this and fingerprints are made from it, so its recipe must not change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    pub path: String,
    pub rule: String,
    pub symbol: String,
    /// The finding's line without blanks or a trailing comment; in lower case for Fortran.
    pub code: String,
}

impl Identity {
    pub fn of(finding: &Finding, file: &SourceFile, path: String) -> Self {
        let line = file.line_of(finding.span.start as usize);
        let symbol = finding.whole.as_ref().unwrap_or(&finding.symbol).to_lowercase();
        Self { path, rule: finding.rule.into(), symbol, code: code(file, line) }
    }

    pub fn is_code_of(&self, file: &SourceFile, line: usize) -> bool {
        // Most lines are ruled out by their first characters, with nothing copied.
        let packed = file.line(line).chars().filter(|c| !c.is_whitespace());
        packed.zip(self.code.chars()).all(|(a, b)| a.eq_ignore_ascii_case(&b))
            && code(file, line) == self.code
    }

    /// `occurrence` counts the earlier findings with this identity.
    pub fn fingerprint(&self, occurrence: usize) -> String {
        let parts = [&self.path, &self.rule, &self.symbol, &self.code, &occurrence.to_string()];
        format!("{:016x}", digest(parts))
    }
}

/// Stands for the code around a line, to tell it from an equal one elsewhere in its file.
pub fn surroundings(file: &SourceFile, line: usize) -> String {
    let nearest = |lines: &mut dyn Iterator<Item = usize>| -> Vec<String> {
        lines.map(|line| code(file, line)).filter(|code| !code.is_empty()).take(3).collect()
    };
    let before = nearest(&mut (1..line).rev());
    let after = nearest(&mut (line + 1..=file.line_count()));
    format!("{:08x}", digest(before.iter().chain(&after)) >> 32)
}

fn code(file: &SourceFile, line: usize) -> String {
    let fortran = matches!(file.kind, FileKind::Fortran | FileKind::FortranInclude);
    let packed = file.line(line).chars().filter(|c| !c.is_whitespace());
    let packed: String = packed.take(MOST_CODE_CHARS).collect();
    let comment = if fortran {
        let starts_code = |at: usize| at == 0 && packed[1..].starts_with(['$', '@']);
        packed.match_indices('!').map(|(at, _)| at).find(|&at| !starts_code(at))
    } else {
        [packed.find("//"), packed.find("/*")].into_iter().flatten().min()
    };
    let code = &packed[..comment.unwrap_or(packed.len())];
    if fortran { code.to_ascii_lowercase() } else { code.into() }
}

/// FNV-1a, since the standard library's hashers may change between releases.
fn digest<'a>(parts: impl IntoIterator<Item = &'a String>) -> u64 {
    let bytes = parts.into_iter().flat_map(|part| part.bytes().chain([0]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}
