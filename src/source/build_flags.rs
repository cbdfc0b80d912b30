//! Searches the project's build files, as text, for the flag that makes the heap managed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{FileKind, Sources, Tree};

/// For each folder whose build files turn OpenACC on, whether they all ask for shared memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ManagedBuilds(BTreeMap<PathBuf, bool>);

impl ManagedBuilds {
    /// Looks in the folders of the Fortran sources, and in those above them.
    pub fn find(root: &Path, sources: &Sources, tree: &Tree) -> Self {
        let files = sources.iter().map(|(_, file)| file);
        let files = files.filter(|it| it.kind == FileKind::Fortran && it.path.is_relative());
        let folders: BTreeSet<_> = files.flat_map(|it| it.path.ancestors().skip(1)).collect();
        let vote = |folder: &Path| {
            let names = tree.names_in(&root.join(folder));
            let names = names.iter().filter(|name| is_build_file(&name.to_string_lossy()));
            let texts = names.filter_map(|name| tree.read_text(&root.join(folder).join(name)).ok());
            let agreed = texts.filter_map(|(text, _)| is_managed(&text)).reduce(|a, b| a && b);
            Some((folder.into(), agreed?))
        };
        Self(folders.into_iter().filter_map(vote).collect())
    }

    /// The nearest folder that has a say decides.
    pub fn cover(&self, file: &Path) -> bool {
        file.ancestors().find_map(|folder| self.0.get(folder)).is_some_and(|it| *it)
    }
}

fn is_build_file(name: &str) -> bool {
    let name = name.to_lowercase();
    ["makefile", "gnumakefile", "make.", "cmakelists.txt", "fpm.toml", "configure.ac"]
        .iter()
        .any(|start| name.starts_with(start))
        || [".mk", ".cmake"].iter().any(|end| name.ends_with(end))
}

/// Whether each line that turns OpenACC on also shares the heap; `None` if there is no such line.
fn is_managed(text: &str) -> Option<bool> {
    let vote = |line: &str| {
        let code = line.split('#').next()?;
        let flags: Vec<_> = code.split([' ', '\t', '"', '\'', ')']).collect();
        let is_target = |flag: &str| flag.contains("-gpu=") || flag.contains("-ta=");
        let shares = |flag: &&str| {
            is_target(flag)
                && flag.split([':', ',', '=']).any(|it| it == "managed" || it == "unified")
        };
        let offloads =
            |flag: &&str| flag.ends_with("-acc") || flag.contains("-acc=gpu") || is_target(flag);
        flags.iter().any(offloads).then(|| flags.iter().any(shares))
    };
    text.replace("\\\n", " ").lines().filter_map(vote).reduce(|a, b| a && b)
}

#[cfg(test)]
mod tests {
    use super::is_managed;

    #[test]
    fn only_lines_that_agree_make_a_build_managed() {
        assert_eq!(is_managed("FLAGS = -acc \\\n -gpu=cc80,mem:managed\n"), Some(true));
        assert_eq!(is_managed("FLAGS = -acc -ta=tesla:managed\nOTHER = -acc\n"), Some(false));
        assert_eq!(is_managed("FLAGS = -acc -gpu=nomanaged # -gpu=managed\n"), Some(false));
        assert_eq!(is_managed("FLAGS = -O2\n"), None);
    }
}
