//! The signatures of library procedures, read from `models/*.txt` and from a project's settings.

mod parse;
mod signature;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::format_smolstr;

pub use signature::*;

use crate::ir::{Call, Language, Name, lowercase};

macro_rules! tables {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../models/", $name, ".txt")))),*] };
}

const TABLES: &[(&str, &str)] = tables! {
    "standard" "device" "cuda" "openacc" "openmp" "runtime" "cublas" "cufft" "cusolver" "cusparse" "curand"
    "nccl" "nvtx" "mpi" "blas" "thrust" "io"
};

/// A test makes sure that every row can be read.
pub static LIBRARIES: LazyLock<SignatureTable> =
    LazyLock::new(|| SignatureTable::of(TABLES.iter().flat_map(|(_, text)| rows(text))));

/// HIP repeats CUDA's libraries under other names.
const HIP_FAMILIES: [(&str, &str); 7] = [
    ("hipblas", "cublas"),
    ("hipfft", "cufft"),
    ("hiprand", "curand"),
    ("hipsparse", "cusparse"),
    ("hipsolverDn", "cusolverDn"),
    ("hipsolverdn", "cusolverdn"),
    ("hip", "cuda"),
];

/// Both maps are by the name in lower case, and hold its own spelling with its row.
#[derive(Default)]
pub struct SignatureTable {
    signatures: Vec<Signature>,
    names: FxHashMap<Name, Vec<(Name, usize)>>,
    families: FxHashMap<Name, Vec<(Name, usize)>>,
    /// The families' first letters, by which most names are ruled out at once.
    heads: FxHashSet<[u8; HEAD]>,
    has_short_family: bool,
}

const HEAD: usize = 3;

fn head_of(name: &str) -> Option<[u8; HEAD]> {
    Some(name.as_bytes().first_chunk::<HEAD>()?.map(|it| it.to_ascii_lowercase()))
}

/// How a call's name was found.
#[derive(Clone, Copy)]
pub struct Match<'t> {
    pub signature: &'t Signature,
    /// Only the start of the name is in the table.
    pub is_family: bool,
}

impl SignatureTable {
    /// Of rows that have been checked, each with the language that it is for.
    pub fn of(rows: impl Iterator<Item = (Option<Language>, String)>) -> Self {
        let mut table = Self::default();
        rows.for_each(|(language, row)| _ = table.add(&row, language));
        table
    }

    /// The error says what is wrong with the row.
    pub fn add(&mut self, row: &str, language: Option<Language>) -> Result<(), String> {
        let (names, signature) = parse::row(row)?;
        for name in names {
            let (map, name) = match name.strip_suffix('*') {
                Some(start) => {
                    self.heads.extend(head_of(start));
                    self.has_short_family |= start.len() < HEAD;
                    (&mut self.families, start)
                }
                None => (&mut self.names, name.as_str()),
            };
            map.entry(lowercase(name)).or_default().push((name.into(), self.signatures.len()));
        }
        self.signatures.push(Signature { language, ..signature });
        Ok(())
    }

    /// The row for `call`, made as a library for `language` expects.
    pub fn find(&self, call: &Call, language: Language) -> Option<Match<'_>> {
        if self.signatures.is_empty() {
            return None;
        }
        let named = |name: &str| {
            self.among(&self.names, name, call, language)
                .map(|signature| Match { signature, is_family: false })
        };
        let in_family = |name: &str| {
            if !self.has_short_family && !self.heads.contains(&head_of(name)?) {
                return None;
            }
            let mut starts = (1..=name.len()).rev().filter_map(|end| name.get(..end));
            let signature =
                starts.find_map(|start| self.among(&self.families, start, call, language))?;
            Some(Match { signature, is_family: true })
        };
        let name = call.name.as_str();
        let Some(owner) = call.qualifier.as_deref().filter(|owner| !owner.is_empty()) else {
            let as_cuda = HIP_FAMILIES
                .iter()
                .find_map(|(hip, cuda)| Some(format_smolstr!("{cuda}{}", name.strip_prefix(hip)?)));
            let spellings = || std::iter::once(name).chain(as_cuda.as_deref());
            return spellings().find_map(named).or_else(|| spellings().find_map(in_family));
        };
        // `std::memcpy` is C's own, but `pool.free` is not. Mathematics means the same in any namespace.
        let is_standard = matches!(owner, "std" | "thrust" | "cuda");
        let bare = || named(name).filter(|it| is_standard || it.signature.effect == Effect::Pure);
        let qualified = format_smolstr!("{owner}::{name}");
        named(&qualified).or_else(bare).or_else(|| in_family(&qualified))
    }

    fn among(
        &self,
        map: &FxHashMap<Name, Vec<(Name, usize)>>,
        name: &str,
        call: &Call,
        language: Language,
    ) -> Option<&Signature> {
        let rows = map.get(&lowercase(name))?;
        let spelt =
            rows.iter().filter(|(own, _)| call.language == Language::Fortran || own == name);
        let mut signatures = spelt.map(|(_, at)| &self.signatures[*at]);
        signatures.find(|it| it.language.is_none_or(|own| own == language) && it.fits(call))
    }
}

/// The error says what is wrong with the row.
pub fn check_function(row: &str) -> Result<(), String> {
    parse::row(row).map(drop)
}

/// A file's rows, each on one line, with the language that it is for.
fn rows(text: &str) -> Vec<(Option<Language>, String)> {
    let (mut rows, mut language) = (Vec::<(_, String)>::new(), None);
    for line in text.lines().filter_map(|line| line.split('#').next()).map(str::trim_end) {
        match (line, rows.last_mut()) {
            ("", _) => {}
            ("[c]", _) => language = Some(Language::C),
            ("[fortran]", _) => language = Some(Language::Fortran),
            ("[both]", _) => language = None,
            (_, Some((_, row))) if line.starts_with(' ') => row.push_str(line),
            _ => rows.push((language, line.into())),
        }
    }
    rows
}
