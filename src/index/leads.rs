//! Which functions lead to accelerator code, in the C units that have none of their own.
//!
//! A library calls its GPU back end in a few places, and all its other functions need no check.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::c::{TOP_LEVEL, is_gpu_library, users};
use super::{Index, UnitId};
use crate::source::FileId;

/// A unit with more such functions and macros than this counts as a whole.
const MOST_LEADS: usize = 200;

/// What one file has in the text of its functions and macros.
struct NameUsers<'a> {
    /// Those that have each name.
    users: FxHashMap<&'a str, Vec<&'a str>>,
    /// The names among these that are a GPU library's, or lead to Fortran's accelerator code.
    leading: Vec<&'a str>,
}

impl<'a> Index<'a> {
    /// Narrows the callers of accelerator code, which were found unit by unit, to those with such a function.
    pub(super) fn find_leads(&mut self) {
        let reaching = self.unit_ids().filter(|it| self.is_c(*it) && self.reaches_accelerator(*it));
        let (whole, open): (Vec<_>, Vec<_>) = reaching.partition(|it| self.unit(*it).accelerated);
        let files: FxHashSet<FileId> =
            open.iter().flat_map(|it| self.compilation(*it).files.clone()).collect();
        let uses: FxHashMap<_, _> =
            files.into_par_iter().map(|file| (file, self.uses_in(file))).collect();
        let uses_of = |unit| self.compilation(unit).files.iter().map(|file| &uses[file]);
        let mut leads: FxHashMap<_, _> =
            open.iter().map(|it| (*it, FxHashSet::default())).collect();
        let mut pending: Vec<(UnitId, &str)> = Vec::new();
        for &unit in &open {
            pending.extend(uses_of(unit).flat_map(|it| &it.leading).map(|name| (unit, *name)));
        }
        whole.into_iter().for_each(|unit| pending.extend(self.exports(unit, None)));
        while let Some((unit, name)) = pending.pop() {
            let Some(own) = leads.get_mut(&unit) else { continue };
            for &user in uses_of(unit).filter_map(|it| it.users.get(name)).flatten() {
                if user != TOP_LEVEL && own.insert(user) {
                    pending.push((unit, user));
                    pending.extend(self.exports(unit, Some(user)));
                }
            }
            if own.len() > MOST_LEADS {
                leads.remove(&unit);
                pending.extend(self.exports(unit, None));
            }
        }
        for (unit, names) in &leads {
            self.details[unit.0 as usize].distance.take_if(|_| names.is_empty());
        }
        self.c_leads = leads;
    }

    fn uses_in(&self, file: FileId) -> NameUsers<'a> {
        let is_leading = |name: &&str| {
            is_gpu_library(name)
                || self.fortran_binding(name, file).is_some_and(|it| self.reaches_accelerator(it))
        };
        let leading =
            self.c_scans[file.0 as usize].called.iter().copied().filter(is_leading).collect();
        NameUsers { users: users(self.sources.get(file).plain_text()), leading }
    }

    /// Each unit that calls this one, with each function that it defines for them, or with `only` that.
    fn exports(&self, unit: UnitId, only: Option<&'a str>) -> Vec<(UnitId, &'a str)> {
        let is_own =
            |name: &&str| self.c_names.get(name).is_some_and(|it| it.binary_search(&unit).is_ok());
        let all =
            self.compilation(unit).files.iter().flat_map(|it| &self.c_scans[it.0 as usize].defined);
        let names =
            only.into_iter().chain(all.copied().take_while(|_| only.is_none())).filter(is_own);
        let callers = self.callers(unit).iter().filter(|it| !self.unit(**it).accelerated);
        names.flat_map(|name| callers.clone().map(move |caller| (*caller, name))).collect()
    }

    /// Whether the unit's function of this name, or anything that it may call, has accelerator code.
    pub fn function_reaches_accelerator(&self, unit: UnitId, name: &str) -> bool {
        // Nothing names an operator, a constructor or a destructor where it is called.
        let is_plain = name.bytes().all(crate::preprocess::is_word_byte);
        let is_lead = |leads: &FxHashSet<&str>| {
            !is_plain || leads.contains(name) || leads.contains("operator")
        };
        self.reaches_accelerator(unit) && self.c_leads.get(&unit).is_none_or(is_lead)
    }
}
