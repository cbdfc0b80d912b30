//! Questions to git. None of them changes the repository, its index or its work tree.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use bstr::ByteSlice;

/// What git tells a hook about the repository that runs it. They would mislead git in any other.
const HOOK_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    /// The top of its work tree.
    pub top: PathBuf,
}

/// The hash of a commit or a blob, as git printed it, so it is safe to pass back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitHash(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryMode {
    File,
    Link,
    Submodule,
}

pub struct Tracked {
    pub path: PathBuf,
    pub mode: EntryMode,
    /// A sparse checkout leaves it out.
    pub is_sparse: bool,
}

/// What a commit is compared with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Present {
    Index,
    WorkTree,
}

/// A path that may differ from what a commit has there.
pub struct ChangedPath {
    pub path: PathBuf,
    /// `None` if the commit lacks it.
    pub old: Option<(EntryMode, GitHash)>,
    pub renamed_to: Option<PathBuf>,
}

impl Repository {
    pub fn at(folder: &Path) -> Option<Self> {
        let git = folder.join(".git");
        (git.is_file() || git.join("HEAD").exists()).then(|| Self { top: folder.into() })
    }

    /// The innermost one that holds `path`.
    pub fn around(path: &Path) -> Option<Self> {
        path.ancestors().find_map(Self::at)
    }

    /// The entries of the index under `folder`, with absolute paths.
    pub fn tracked(&self, folder: &Path) -> Result<Vec<Tracked>, String> {
        let folder = Path::new(".").join(folder.strip_prefix(&self.top).unwrap_or(folder));
        let mut git = self.git(&["--literal-pathspecs", "ls-files", "-z", "-t", "--stage", "--"]);
        let entry = |record: &[u8]| {
            let (about, path) = record.split_once_str("\t")?;
            let mode = EntryMode::of(about.split_str(" ").nth(1)?)?;
            Some(Tracked { path: self.path(path), mode, is_sparse: about.starts_with(b"S") })
        };
        Ok(output(git.arg(folder))?.split_str("\0").filter_map(entry).collect())
    }

    /// The commit that a revision such as `main~2` names. `None` if it names none.
    pub fn commit(&self, revision: impl AsRef<OsStr>) -> Result<Option<GitHash>, String> {
        if revision.as_ref().as_encoded_bytes().starts_with(b"-") {
            return Ok(None);
        }
        let parse = |revision: &OsStr| {
            object_id(self.git(&["rev-parse", "--quiet", "--verify"]).arg(revision))
        };
        // In one step, the suffix would become part of a search such as `:/text`.
        let Some(GitHash(object)) = parse(revision.as_ref())? else { return Ok(None) };
        parse(format!("{object}^{{commit}}").as_ref())
    }

    /// The latest commit that both `commit` and a merge of `others` descend from.
    pub fn merge_base(&self, commit: &GitHash, others: &[GitHash]) -> Option<GitHash> {
        let mut git = self.git(&["merge-base", &commit.0]);
        object_id(git.args(others.iter().map(|other| &other.0))).ok()?
    }

    pub fn changes(&self, commit: &GitHash, present: Present) -> Result<Vec<ChangedPath>, String> {
        let mut git = self.git(&["diff-index", "-z", "--find-renames", "--ignore-submodules=none"]);
        git.args((present == Present::Index).then_some("--cached")).args([&commit.0, "--"]);
        let listing = output(&mut git)?;
        let mut records = listing.split_str("\0");
        let next = || {
            let about: Vec<_> = records.next()?.strip_prefix(b":")?.split_str(" ").collect();
            let [mode, _, object, _, status] = about[..] else { return None };
            let path = self.path(records.next()?);
            let renamed_to = if status.starts_with(b"R") { records.next() } else { None };
            let old = EntryMode::of(mode).zip(GitHash::of(object));
            Some(ChangedPath { path, old, renamed_to: renamed_to.map(|path| self.path(path)) })
        };
        Ok(std::iter::from_fn(next).collect())
    }

    pub fn blobs(&self) -> Result<Blobs, String> {
        let mut git = self.git(&["cat-file", "--batch"]);
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = git.spawn().map_err(|error| not_started(&error))?;
        let answers = BufReader::new(child.stdout.take().ok_or("git has no output")?);
        Ok(Blobs { child, answers })
    }

    fn git(&self, args: &[&str]) -> Command {
        let mut git = Command::new("git");
        // A repository's own settings could name any program as its monitor.
        git.current_dir(&self.top).args(["-c", "core.fsmonitor="]).args(args);
        git.env("GIT_OPTIONAL_LOCKS", "0").stdin(Stdio::null());
        let here = std::env::current_dir().ok().and_then(|cwd| Self::around(&cwd));
        if here.as_ref() != Some(self) {
            HOOK_VARIABLES.iter().for_each(|name| _ = git.env_remove(name));
        }
        git
    }

    fn path(&self, relative: &[u8]) -> PathBuf {
        self.top.join(relative.to_path_lossy())
    }
}

/// Whether the folder is the work tree of a submodule, and not of a clone or a linked worktree.
pub fn is_submodule(folder: &Path) -> bool {
    let text = |path: PathBuf| path.is_file().then(|| std::fs::read_to_string(path).ok()).flatten();
    if let Some(pointer) = text(folder.join(".git")) {
        let store = Path::new(pointer.trim_start_matches("gitdir:").trim());
        return store.iter().any(|part| part == "modules")
            && !folder.join(store).join("commondir").exists();
    }
    // A clone that was made a submodule afterwards keeps its own `.git` folder.
    let outer = Repository::at(folder).and(folder.parent()).and_then(Repository::around);
    outer.is_some_and(|Repository { top }| {
        let modules = text(top.join(".gitmodules")).unwrap_or_default();
        let mut settings = modules.lines().filter_map(|line| line.split_once('='));
        settings.any(|(key, path)| key.trim() == "path" && top.join(path.trim()) == folder)
    })
}

/// One git process that hands out the contents of files.
pub struct Blobs {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Blobs {
    /// The first `most` bytes of a blob.
    pub fn read(&mut self, blob: &GitHash, most: u64) -> io::Result<Vec<u8>> {
        self.child.stdin.iter_mut().try_for_each(|stdin| writeln!(stdin, "{}", blob.0))?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        let size = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok());
        let size = size.ok_or_else(|| io::Error::other("git does not have its content"))?;
        let (mut bytes, wanted) = (Vec::new(), size.min(most));
        self.answers.by_ref().take(wanted).read_to_end(&mut bytes)?;
        // A line feed follows the content.
        io::copy(&mut self.answers.by_ref().take(size - wanted + 1), &mut io::sink())?;
        Ok(bytes)
    }
}

impl Drop for Blobs {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        _ = self.child.wait();
    }
}

impl EntryMode {
    fn of(octal: &[u8]) -> Option<Self> {
        match octal {
            b"000000" => None,
            b"120000" => Some(Self::Link),
            b"160000" => Some(Self::Submodule),
            _ => Some(Self::File),
        }
    }
}

impl GitHash {
    fn of(text: &[u8]) -> Option<Self> {
        let is_hash = !text.is_empty() && text.iter().all(u8::is_ascii_hexdigit);
        is_hash.then(|| Self(text.to_str_lossy().into()))
    }
}

/// What git prints. Status 1 is its way to say that there is no answer, and is no failure.
fn output(git: &mut Command) -> Result<Vec<u8>, String> {
    let output = git.output().map_err(|error| not_started(&error))?;
    if matches!(output.status.code(), Some(0 | 1)) {
        return Ok(output.stdout);
    }
    let complaint = output.stderr.to_str_lossy();
    let complaint = complaint.lines().next().unwrap_or("it failed");
    Err(format!("git: {}", complaint.trim_start_matches("fatal: ")))
}

fn object_id(git: &mut Command) -> Result<Option<GitHash>, String> {
    Ok(GitHash::of(output(git)?.trim_ascii()))
}

fn not_started(error: &io::Error) -> String {
    format!("git could not be started: {error}")
}
