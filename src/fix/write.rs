//! Replaces files so that a crash or a full disk never leaves half of one.

use std::io::{self, Write};
use std::path::Path;

use crate::source::{describe, read_regular};

/// Writes `new` over a file, unless it no longer holds `old`.
pub fn replace_file(path: &Path, old: &[u8], new: &[u8]) -> Result<(), String> {
    write_if(path, new, || match read_regular(path, u64::MAX)? {
        current if current == old => Ok(()),
        _ => Err("it changed while it was being checked".into()),
    })
}

pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), String> {
    write_if(path, bytes, || Ok(()))
}

/// `ready` is asked at the last moment, when only the rename is left to do.
fn write_if(
    path: &Path,
    bytes: &[u8],
    ready: impl Fn() -> Result<(), String>,
) -> Result<(), String> {
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let written = stage(&target, bytes).map_err(|error| describe(&error)).and_then(|staged| {
        ready()?;
        staged.persist(&target).map(drop).map_err(|failure| describe(&failure.error))
    });
    written.map_err(|why| format!("{} was not written: {why}", path.display()))
}

/// A file beside `target` with the new content, and the target's owner and permissions.
fn stage(target: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let create = |path: &Path| std::fs::File::create_new(path);
    let folder = target.parent().unwrap_or(target);
    let mut staged = tempfile::Builder::new().prefix(".acclint").make_in(folder, create)?;
    if let Ok(metadata) = target.metadata() {
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        if metadata.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away; for others the new file is simply theirs.
            _ = fchown(staged.as_file(), Some(metadata.uid()), Some(metadata.gid()));
        }
        staged.as_file().set_permissions(metadata.permissions())?;
    }
    staged.write_all(bytes)?;
    staged.as_file().sync_all()?;
    Ok(staged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_changed_meanwhile_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.c");
        std::fs::write(&path, "edited").unwrap();
        let error = replace_file(&path, b"checked", b"fixed").unwrap_err();
        assert!(error.contains("changed while"), "{error}");
        assert_eq!(std::fs::read(&path).unwrap(), b"edited");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
