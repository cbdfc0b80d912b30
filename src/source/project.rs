//! Turns the paths that the user names into loaded projects.

use super::config::CheckFunction;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::config::RuleNames;
use super::listing::{Lister, Listing};
use super::{Config, FileId, Options, Sources, Tree, find_root, paths, reader};

const FOREIGN: &str = "it links into another project; name it to check it";

#[derive(Clone, Copy)]
pub struct LoadRequest<'a> {
    /// The files and folders to report on, from [`super::real_path`].
    pub paths: &'a [PathBuf],
    /// A folder whose other files are wanted too, as [`Project::watched`].
    pub watched: Option<&'a Path>,
    pub tree: &'a Tree,
    pub flags: &'a Options,
    /// Where the paths in `flags` start.
    pub cwd: &'a Path,
    pub rules: &'a RuleNames,
    pub check_function: CheckFunction,
}

/// One root with its settings. All its files are context, and some are reported.
pub struct Project {
    pub root: PathBuf,
    pub config: Config,
    pub sources: Sources,
    /// Sorted.
    pub reported: Vec<FileId>,
    /// The files, sorted, that are not reported and whose new findings are wanted.
    pub watched: Vec<FileId>,
    /// Sorted.
    pub left_out: Vec<LeftOut>,
    /// Files that were named and are not reported, with the reason.
    pub passed_over: Vec<(PathBuf, &'static str)>,
    /// Those that are part of it, having no `acclint.toml`.
    pub submodules: Vec<PathBuf>,
    /// Files and folders that git tracks, and that a partial checkout lacks.
    pub not_checked_out: Vec<PathBuf>,
}

/// A whole file or folder that is not checked.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct LeftOut {
    pub path: PathBuf,
    pub reason: String,
    /// It would be reported if it could be read.
    pub is_reported: bool,
}

impl Project {
    /// One project for each root that the paths lie in or contain, and one for the paths in none.
    pub fn load_all(request: &LoadRequest) -> Result<Vec<Self>, String> {
        let root_of = |path: &Path| find_root(path, request.tree).map(Path::to_path_buf);
        let mut pending: BTreeMap<Option<PathBuf>, BTreeSet<PathBuf>> = BTreeMap::new();
        pending.extend(request.watched.map(|folder| (root_of(folder), BTreeSet::new())));
        for path in request.paths {
            pending.entry(root_of(path)).or_default().insert(path.clone());
        }
        let mut projects = Vec::new();
        // A root sorts before the roots inside it, so each is loaded once.
        while let Some((marked, given)) = pending.pop_first() {
            let root = marked.clone().unwrap_or_else(|| enclosing_folder(&given));
            let config = Config::load(&root, request)?;
            let (project, nested) = Self::load(root, marked.is_some(), config, &given, request);
            for (inner, is_given) in nested {
                pending.entry(Some(inner.clone())).or_default().extend(is_given.then_some(inner));
            }
            projects.push(project);
        }
        let is_checked = |link: &Path| {
            let real = request.tree.real(link).unwrap_or_default();
            request.paths.iter().any(|given| real.starts_with(given))
        };
        for project in &mut projects {
            project.left_out.retain(|it| it.reason != FOREIGN || !is_checked(&it.path));
        }
        Ok(projects)
    }

    /// The project at `root` with nothing reported.
    pub fn load_context(root: &Path, config: Config, request: &LoadRequest) -> Self {
        Self::load(root.into(), true, config, &BTreeSet::new(), request).0
    }

    /// Also returns the nested roots that are wanted, each with whether it is to be reported.
    fn load(
        root: PathBuf,
        is_marked: bool,
        mut config: Config,
        given: &BTreeSet<PathBuf>,
        request: &LoadRequest,
    ) -> (Self, Vec<(PathBuf, bool)>) {
        let tree = request.tree;
        let listing = Lister { root: &root, config: &config, tree, given }.list(is_marked);
        let (mut sources, unreadable) = reader::read(&root, &config, tree, &listing);
        config.settings.build = super::build::BuildFacts::find(&root, &sources, tree).into();
        sources.force_includes(|file| config.settings.build.forced_includes(file));
        config.builds.iter_mut().for_each(|it| it.1.build = config.settings.build.clone());
        let scope = Ownership { root: &root, config: &config, listing: &listing };
        let is_given = |path: &Path| path.ancestors().any(|above| given.contains(above));
        let is_watched = |path: &Path| request.watched.is_some_and(|it| path.starts_with(it));
        let reported = scope.files(&sources, is_given);
        let mut watched = request.watched.map_or(Vec::new(), |_| scope.files(&sources, is_watched));
        watched.retain(|file| reported.binary_search(file).is_err());
        let nested = listing.nested_roots.iter().filter(|inner| {
            (is_given(inner) || is_watched(inner))
                && scope.owns(inner.parent().unwrap_or(inner))
                && !config.excludes(inner, &root)
        });
        let nested = nested.map(|inner| (inner.clone(), is_given(inner))).collect();
        let left_out = scope.left_out(unreadable, is_given);
        let Listing { submodules, not_checked_out, .. } = listing;
        let mut project = Self {
            root,
            config,
            sources,
            reported,
            watched,
            left_out,
            passed_over: Vec::new(),
            submodules,
            not_checked_out,
        };
        let passed_over = |path: &PathBuf| Some((path.clone(), project.why_passed_over(path)?));
        project.passed_over = given.iter().filter_map(passed_over).collect();
        (project, nested)
    }

    fn why_passed_over(&self, path: &Path) -> Option<&'static str> {
        match self.find(path) {
            Some(file) if self.reports(file) => None,
            _ if self.config.excludes(path, &self.root) => Some("the settings exclude it"),
            Some(_) => Some("it links to a file that is excluded, or is another project's"),
            None if path.is_dir() || self.config.kind_of(path).is_some() => None,
            None => Some("its extension is unknown; see --extension"),
        }
    }

    pub fn absolute_path(&self, file: FileId) -> PathBuf {
        self.root.join(&self.sources.get(file).path)
    }

    /// The file at a real path.
    pub fn find(&self, path: &Path) -> Option<FileId> {
        let find = |path: &Path| self.sources.find(&paths::within(path, &self.root));
        find(path).or_else(|| find(&path.canonicalize().ok()?))
    }

    pub fn reports(&self, file: FileId) -> bool {
        self.reported.binary_search(&file).is_ok()
    }

    /// The innermost submodule that holds the file, or else the root.
    pub fn checkout_of(&self, file: FileId) -> &Path {
        let path = self.absolute_path(file);
        self.submodules.iter().filter(|it| path.starts_with(it)).max().unwrap_or(&self.root)
    }
}

/// Tells what a project answers for from what is only its context.
struct Ownership<'a> {
    root: &'a Path,
    config: &'a Config,
    listing: &'a Listing,
}

impl Ownership<'_> {
    fn owns(&self, path: &Path) -> bool {
        let mut others = self.listing.nested_roots.iter().chain(&self.listing.foreign);
        path.starts_with(self.root) && !others.any(|other| path.starts_with(other))
    }

    /// The files, sorted, that are wanted under their own path or under a link's.
    fn files(&self, sources: &Sources, is_wanted: impl Fn(&Path) -> bool) -> Vec<FileId> {
        let is_own = |path: &Path| self.owns(path) && !self.config.excludes(path, self.root);
        let home = |file| self.root.join(&sources.get(file).path);
        let by_link = sources.aliases().filter_map(|(name, file)| {
            let path = paths::normalize(&self.root.join(name));
            (is_wanted(&path) && is_own(&path)).then_some(file)
        });
        let by_home = sources.iter().map(|(file, _)| file).filter(|file| is_wanted(&home(*file)));
        let files: BTreeSet<_> = by_home.chain(by_link).collect();
        files.into_iter().filter(|file| is_own(&home(*file))).collect()
    }

    fn left_out(
        &self,
        unreadable: Vec<(PathBuf, String)>,
        is_given: impl Fn(&Path) -> bool,
    ) -> Vec<LeftOut> {
        let Listing { foreign, remarks, .. } = self.listing;
        let unreadable = unreadable.into_iter().chain(self.listing.unreadable.iter().cloned());
        let unreadable = unreadable.map(|(path, reason)| LeftOut {
            is_reported: is_given(&path) && self.owns(&path),
            path,
            reason,
        });
        let foreign = foreign.iter().map(|path| (path.clone(), FOREIGN.into()));
        let remarks = foreign.chain(remarks.iter().cloned()).filter(|(path, _)| is_given(path));
        let remark = |(path, reason)| LeftOut { path, reason, is_reported: false };
        let all = unreadable.chain(remarks.map(remark));
        let mut all: BTreeSet<_> =
            all.filter(|it| !self.config.excludes(&it.path, self.root)).collect();
        all.extend(self.config.unreadable.iter().cloned().map(remark));
        all.into_iter().collect()
    }
}

fn enclosing_folder(given: &BTreeSet<PathBuf>) -> PathBuf {
    let folder = |path: &PathBuf| match path.parent() {
        Some(parent) if !path.is_dir() => parent.to_path_buf(),
        _ => path.clone(),
    };
    given.iter().map(folder).reduce(|a, b| paths::common_ancestor(&a, &b)).unwrap_or_default()
}
