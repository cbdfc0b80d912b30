//! Chooses the commits that `--git-since` and `--pre-commit` compare with.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::args::CheckArgs;
use super::console;
use super::input::Invocation;
use crate::report::shown_path;
use crate::source::{Snapshot, Tree, paths};
use crate::system::git::{self, GitHash, Present, Repository};

/// The files of the commits whose findings are old, or `None` if no flag asks for a comparison.
/// Where pre-commit names a commit to check that is not `HEAD`, `input` is made to read that one.
pub fn earlier_trees(
    args: &CheckArgs,
    input: &mut Invocation,
) -> Result<Option<Vec<Tree>>, String> {
    let flag = match (&args.git_since, args.pre_commit) {
        (Some(_), _) => "--git-since",
        (None, true) => "--pre-commit",
        (None, false) => return Ok(None),
    };
    let repository = repository_of(input);
    let repository = repository.ok_or(format!("{flag} needs paths in one git repository"))?;
    compare(&repository, args, input).map(Some).map_err(|why| format!("{flag}: {why}"))
}

fn compare(
    repository: &Repository,
    args: &CheckArgs,
    input: &mut Invocation,
) -> Result<Vec<Tree>, String> {
    let variable = |name| std::env::var_os(name).filter(|it| args.pre_commit && !it.is_empty());
    // A submodule's uncommitted state is no part of a commit.
    let submodules = if args.pre_commit { Present::Index } else { Present::WorkTree };
    let head = repository.commit("HEAD")?;
    let pushed = variable("PRE_COMMIT_TO_REF").map(|it| commit(repository, &it)).transpose()?;
    let tips: Vec<_> = match pushed.filter(|pushed| head.as_ref() != Some(pushed)) {
        Some(pushed) => {
            input.read_commit(Snapshot::of(repository, &pushed, submodules)?);
            vec![pushed]
        }
        None => head.into_iter().chain(repository.commit("MERGE_HEAD")?).collect(),
    };
    let bases = match args.git_since.clone().or_else(|| variable("PRE_COMMIT_FROM_REF")) {
        Some(revision) if revision != "HEAD" || !tips.is_empty() => {
            vec![fork_point(repository, revision, &tips)?]
        }
        _ => tips,
    };
    let tree = |base: &GitHash| {
        let snapshot = Snapshot::of(repository, base, submodules)?;
        for submodule in snapshot.unavailable.iter().map(|it| shown_path(it, &input.cwd)) {
            let why = "lacks its earlier commit, so all its findings are new";
            console::complain("warning", &format!("the submodule {submodule} {why}"));
        }
        Ok(Tree { snapshot, tracked_only: true, ..Tree::default() })
    };
    bases.iter().map(tree).collect()
}

/// What `revision` has gained since the branch left it is not the branch's doing.
fn fork_point(
    repository: &Repository,
    revision: OsString,
    tips: &[GitHash],
) -> Result<GitHash, String> {
    let commit = commit(repository, &revision)?;
    Ok(repository.merge_base(&commit, tips).unwrap_or_else(|| {
        let why = "shares no history with HEAD in this clone, so it is compared as it stands";
        console::complain("note", &format!("`{}` {why}", revision.display()));
        commit
    }))
}

fn commit(repository: &Repository, revision: &OsStr) -> Result<GitHash, String> {
    repository.commit(revision)?.ok_or_else(|| {
        format!("`{}` names no commit; a shallow clone may have to fetch it", revision.display())
    })
}

/// The one that holds all paths. A submodule's own commits count only from inside it.
fn repository_of(input: &Invocation) -> Option<Repository> {
    let all = input.paths.iter().cloned().chain(input.watches.then(|| input.cwd.clone()));
    let folder = all.reduce(|a, b| paths::common_ancestor(&a, &b))?;
    let is_meant = |top: &&Path| input.cwd.starts_with(top) || !git::is_submodule(top);
    folder.ancestors().filter(is_meant).find_map(Repository::at).or(Repository::around(&folder))
}
