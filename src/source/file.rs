//! The table of the project's files.

use std::path::PathBuf;

use super::FileId;

/// What a file's extension, or a setting, says about its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// Free or fixed form; the content decides unless a setting does.
    Fortran,
    FortranInclude,
    C,
    /// C++ or CUDA C++.
    Cpp,
    /// A `.h` or `.inl` file, which takes the language of whatever includes it.
    Header,
}

#[derive(Debug)]
pub struct SourceFile {
    /// Relative to the project's root.
    pub path: PathBuf,
    pub kind: FileKind,
    /// Decoded, with no byte order mark; line ends are as saved.
    pub text: String,
}

/// Every source file under the project's root, sorted by path.
#[derive(Debug, Default)]
pub struct Sources {
    files: Vec<SourceFile>,
}

impl Sources {
    pub fn new(mut files: Vec<SourceFile>) -> Self {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Self { files }
    }

    pub fn get(&self, file: FileId) -> &SourceFile {
        &self.files[file.0 as usize]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (FileId, &SourceFile)> {
        self.files.iter().enumerate().map(|(at, file)| (FileId(at as u32), file))
    }
}
