//! The compiler flags in one build file that change what code means.

use crate::source::{Compiler, MemoryModel};

/// The default says nothing, and is also what a disagreement leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flags {
    pub compiler: Compiler,
    pub memory: MemoryModel,
    /// The default real has eight bytes.
    pub wide_reals: bool,
    /// Whichever compilers offload, GCC is not among them.
    pub without_gcc: bool,
    /// Some build runs `do concurrent` loops on the device.
    pub stdpar: bool,
}

impl Flags {
    /// What all the file's lines that turn offloading on agree on; `None` if it has none.
    pub(super) fn of(text: &str) -> Option<Self> {
        let (mut agreed, mut added, mut depth) = (None::<Self>, MemoryModel::Separate, 0_usize);
        let mut wide_reals = false;
        for line in text.lines() {
            let words: Vec<_> = words(line).collect();
            match words.first().map(|it| it.to_ascii_lowercase()).as_deref() {
                Some("if" | "ifeq" | "ifneq" | "ifdef" | "ifndef" | "case") => depth += 1,
                Some("endif" | "fi" | "esac") => depth = depth.saturating_sub(1),
                _ => {}
            }
            let is_wide = words.iter().any(|it| matches!(*it, "-r8" | "-Mr8" | "-fdefault-real-8"));
            wide_reals |= is_wide && depth == 0;
            let Some(compiler) = offloading_compiler(&words) else { continue };
            // A line for the linker often repeats only `-acc`.
            let is_for_linker = words
                .iter()
                .take(2)
                .any(|it| ["LD", "LINK", "LIB"].iter().any(|part| it.contains(part)));
            if is_for_linker && agreed.is_some_and(|it| it.compiler == compiler) {
                continue;
            }
            let own = Self {
                memory: memory_of(&words),
                wide_reals: is_wide,
                ..Self::under(compiler, line)
            };
            // What is added to the flags under no condition holds for every line.
            if depth == 0 && line.contains("+=") {
                added = added.max(own.memory);
            }
            agreed = Some(agreed.map_or(own, |it| it.and(own)));
        }
        agreed.map(|it| Self {
            memory: it.memory.max(added),
            wide_reals: it.wide_reals || wide_reals,
            ..it
        })
    }

    fn under(compiler: Compiler, line: &str) -> Self {
        let stdpar = offloads_concurrent_loops(&Vec::from_iter(words(line)));
        Self { compiler, without_gcc: !line.contains("-fopenacc"), stdpar, ..Self::default() }
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self {
            compiler: agree(self.compiler, other.compiler),
            memory: self.memory.min(other.memory),
            wide_reals: self.wide_reals && other.wide_reals,
            without_gcc: self.without_gcc && other.without_gcc,
            stdpar: self.stdpar || other.stdpar,
        }
    }
}

pub(super) fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\t', '"', '\'', '(', ')', ';', '[', ']', '>'])
        .filter(|it| !it.is_empty())
        .map(|word| {
            // The flag in `FLAGS=-acc` and in `$<$<CONFIG:Gpu>:-acc>`.
            let start = word.as_bytes().windows(2).position(|it| matches!(it, b"=-" | b":-"));
            let start = start.filter(|_| !word.starts_with('-'));
            start.map_or(word, |at| &word[at + 1..])
        })
}

/// Cray's compiler has no setting of its own, and so counts as portable.
pub(super) fn offloading_compiler(words: &[&str]) -> Option<Compiler> {
    let compiler = |(at, word): (usize, &&str)| {
        let (flag, value) = word.split_once('=').unwrap_or((word, ""));
        let is_for_host = match value {
            "" => matches!(flag, "-acc" | "-stdpar") && targets_host(words),
            _ => value.split(',').all(|it| matches!(it, "host" | "multicore")),
        };
        match flag {
            // With no value these are some other program's, such as `mpirun`'s.
            "-ta" | "-gpu" if value.is_empty() => None,
            "-acc" | "-ta" | "-gpu" | "-stdpar" | "-cuda" | "-Mcuda" if !is_for_host => {
                Some(Compiler::Nvhpc)
            }
            "-mp" if value.split(',').any(|it| it == "gpu") => Some(Compiler::Nvhpc),
            "-fopenacc" => Some(Compiler::Gcc),
            "-hacc" => Some(Compiler::Portable),
            "-h" if words.get(at + 1).is_some_and(|it| it.split(',').any(|it| it == "acc")) => {
                Some(Compiler::Portable)
            }
            _ => None,
        }
    };
    words.iter().enumerate().filter_map(compiler).reduce(agree)
}

fn offloads_concurrent_loops(words: &[&str]) -> bool {
    words.contains(&"-stdpar=gpu") || words.contains(&"-stdpar") && !targets_host(words)
}

/// `-target` says where the models that name no place of their own run.
fn targets_host(words: &[&str]) -> bool {
    words.iter().any(|it| matches!(*it, "-target=multicore" | "-target=host"))
}

fn agree(one: Compiler, other: Compiler) -> Compiler {
    if one == other { one } else { Compiler::Portable }
}

/// The compiler of each line that has OpenACC flags, for whatever target.
pub(super) fn votes(text: &str) -> impl Iterator<Item = Flags> {
    const STARTS: [&str; 9] =
        ["acc", "ta=", "gpu=", "stdpar", "cuda", "Mcuda", "mp=", "fopenacc", "h"];
    let may_vote = |line: &&str| {
        line.contains("=multicore")
            || line.split('-').skip(1).any(|flag| STARTS.iter().any(|it| flag.starts_with(it)))
    };
    text.lines().filter(may_vote).filter_map(|line| {
        let flags = words(line).map(|it| if it.ends_with("=multicore") { "-acc" } else { it });
        Some(Flags::under(offloading_compiler(&Vec::from_iter(flags))?, line))
    })
}

fn memory_of(words: &[&str]) -> MemoryModel {
    let targets = words.iter().filter(|it| it.starts_with("-gpu=") || it.starts_with("-ta="));
    let options: Vec<_> = targets.flat_map(|it| it.split([':', ',', '='])).collect();
    let has = |names: &[&str]| options.iter().any(|it| names.contains(it));
    let is_implied = offloads_concurrent_loops(words);
    match () {
        _ if has(&["unified"]) => MemoryModel::Unified,
        _ if has(&["managed"]) || is_implied && !has(&["nomanaged", "separate"]) => {
            MemoryModel::Managed
        }
        _ => MemoryModel::Separate,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_for_the_hosts_cores_offloads_no_concurrent_loop() {
        let offloads = |text| votes(text).any(|it| it.stdpar);
        assert!(offloads("F = -stdpar -acc") && offloads("F = -stdpar=gpu -target=multicore"));
        assert!(!offloads("F = -stdpar -acc -target=multicore"));
        assert!(!offloads("F = -stdpar=multicore -acc"));
    }

    #[test]
    fn only_what_all_offloading_lines_agree_on_holds() {
        use {Compiler::*, MemoryModel::*};
        let rows = [
            ("FLAGS=-acc -gpu=cc80,mem:managed", Some((Nvhpc, Managed, false))),
            ("A = -acc -ta=tesla:managed\nB = -acc", Some((Nvhpc, Separate, false))),
            ("F = -acc -r8\nF += -gpu=mem:unified", Some((Nvhpc, Unified, true))),
            (
                "F = -acc\nifdef SHARED\nF += -gpu=managed -r8\nendif",
                Some((Nvhpc, Separate, false)),
            ),
            ("set(F \"-stdpar=gpu\")", Some((Nvhpc, Managed, false))),
            ("F = -stdpar=gpu -gpu=nomanaged", Some((Nvhpc, Separate, false))),
            ("add_compile_options($<$<CONFIG:Gpu>:-fopenacc>)", Some((Gcc, Separate, false))),
            ("NV = -acc\nCRAY = -h acc", Some((Portable, Separate, false))),
            ("FFLAGS = -acc -gpu=managed\nLDFLAGS = -acc", Some((Nvhpc, Managed, false))),
            ("mpirun -gpu -n 4 ./model", None),
            ("F = -O2 -r8 -ta=multicore", None),
            ("F = -stdpar -acc -target=multicore", None),
            ("F = -stdpar -acc=gpu -target=multicore", Some((Nvhpc, Separate, false))),
            ("F = -stdpar -acc -target=gpu", Some((Nvhpc, Managed, false))),
        ];
        for (text, expected) in rows {
            assert_eq!(
                Flags::of(text).map(|it| (it.compiler, it.memory, it.wide_reals)),
                expected,
                "{text}"
            );
        }
    }
}
