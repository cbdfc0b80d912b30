//! What to tell the user about macros: which would turn code on, and which of theirs have no effect.

use super::Preprocessor;
use super::condition::{NameStatus, evaluate, integer};
use super::outline::{Control, ControlKind};
use super::reader::name_in;
use super::switches::{condition_of, names};
use super::token::spell;
use crate::source::{FileId, Skipped, Span};

impl Preprocessor<'_> {
    /// The flags, such as `-DUSE_FFT`, that would take the branches around an inactive place.
    pub fn flags_to_reach(&self, place: Span) -> Vec<String> {
        let dialect = self.dialect(place.file);
        let (input, macros) =
            (self.input(place.file, dialect), self.given_macros(dialect, true, true));
        let binding = |name: &str| match macros.get(name) {
            Some(given) => {
                integer(&spell(&given.body)).map_or(NameStatus::Unknown, NameStatus::Value)
            }
            None => NameStatus::Undefined,
        };
        // For each conditional that is open, the tests of its branches so far.
        let mut open: Vec<Vec<String>> = Vec::new();
        let is_before = |it: &&Control| input.span(it.line.clone()).start < place.start;
        for control in self.outline(place.file, dialect).controls.iter().take_while(is_before) {
            match control.kind {
                ControlKind::If(test) => open.push(vec![condition_of(test, input, control)]),
                ControlKind::Elif(test) => open
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.push(condition_of(test, input, control))),
                ControlKind::Endif => drop(open.pop()),
                _ => {}
            }
        }
        let flag = |tests: &Vec<String>| {
            let is_taken = |flipped: &str| {
                let lookup = |name: &str| match (name == flipped, binding(name)) {
                    (true, NameStatus::Undefined) => NameStatus::Value(1),
                    (true, _) => NameStatus::Undefined,
                    (false, own) => own,
                };
                tests.iter().position(|it| evaluate(it, &lookup) != Some(false))
                    == Some(tests.len() - 1)
            };
            let name = tests
                .iter()
                .rev()
                .flat_map(|it| names(it))
                .find(|it| !it.is_empty() && !is_taken("") && is_taken(it))?;
            Some(format!("-{}{name}", if macros.get(name).is_some() { 'U' } else { 'D' }))
        };
        open.iter().filter_map(flag).collect()
    }

    /// The lines of a file that, under no condition, replace a macro that the user has defined.
    pub fn overrides_in(&self, file: FileId) -> Vec<Skipped> {
        let (dialect, mut depth, mut found) = (self.dialect(file), 0_usize, Vec::new());
        let input = self.input(file, dialect);
        for control in &self.outline(file, dialect).controls {
            let (name, value) = match &control.kind {
                ControlKind::Define(it) if depth == 0 => {
                    (it.name.to_string(), Some(spell(&it.body)))
                }
                ControlKind::Undef if depth == 0 => (name_in(input, control).to_string(), None),
                kind => {
                    depth = (depth + usize::from(matches!(kind, ControlKind::If(_))))
                        .saturating_sub(usize::from(matches!(kind, ControlKind::Endif)));
                    continue;
                }
            };
            let differs = |given: &String| {
                value.as_ref().is_none_or(|it| it.trim() != given && !it.trim().is_empty())
            };
            if self.settings.defines.iter().any(|it| it.0 == name && differs(&it.1)) {
                let reason = format!("this line overrides the `{name}` that the settings define");
                found.push(Skipped { span: input.span(control.line.clone()), reason });
            }
        }
        found
    }
}
