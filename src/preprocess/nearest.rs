//! Chooses among files by their distance in the tree of folders.

use std::path::Path;

use rustc_hash::FxHashMap;

use crate::source::{FileId, Sources};

pub struct Folders {
    /// For each file, a number for each folder on its path.
    paths: Vec<Vec<u32>>,
}

impl Folders {
    pub fn new(sources: &Sources) -> Self {
        let mut numbers: FxHashMap<&Path, Vec<u32>> = FxHashMap::default();
        let mut paths = Vec::new();
        for (_, file) in sources.iter() {
            let folder = file.path.parent().unwrap_or(Path::new(""));
            if !numbers.contains_key(folder) {
                let mut path = Vec::new();
                for ancestor in folder.ancestors().collect::<Vec<_>>().into_iter().rev() {
                    path.push(numbers.len() as u32);
                    path = numbers.entry(ancestor).or_insert(path).clone();
                }
            }
            paths.push(numbers[folder].clone());
        }
        Self { paths }
    }

    fn path(&self, file: FileId) -> &[u32] {
        &self.paths[file.0 as usize]
    }

    fn shared(&self, a: FileId, b: FileId) -> usize {
        let folders = self.path(a).iter().zip(self.path(b)).take_while(|(a, b)| a == b).count();
        folders + usize::from(a == b)
    }

    /// The nearest candidates that `accept` takes: those in `from` itself, or else those that share
    /// the most folders with it and have the fewest of their own. `candidates` is sorted by file.
    pub fn nearest<T: Copy>(
        &self,
        from: FileId,
        candidates: &[T],
        file: impl Fn(T) -> FileId,
        accept: impl Fn(T) -> bool,
    ) -> Vec<T> {
        if let [only] = *candidates {
            return Vec::from_iter(accept(only).then_some(only));
        }
        // Files are sorted by path, so the share falls off on both sides of `from`.
        let (before, after) = candidates.split_at(candidates.partition_point(|&c| file(c) < from));
        let shared = |candidate: &T| self.shared(from, file(*candidate));
        let mut best: Vec<T> = Vec::new();
        let mut most = 0;
        let sides: [&mut dyn Iterator<Item = &T>; 2] =
            [&mut after.iter(), &mut before.iter().rev()];
        for side in sides {
            for candidate in side {
                if shared(candidate) < most {
                    break;
                }
                if accept(*candidate) {
                    most = shared(candidate);
                    best.push(*candidate);
                }
            }
        }
        best.retain(|candidate| shared(candidate) == most);
        let least = best.iter().map(|&candidate| self.path(file(candidate)).len()).min();
        best.retain(|&candidate| Some(self.path(file(candidate)).len()) == least);
        best.sort_by_key(|&candidate| file(candidate));
        best
    }
}
