//! The names that anything in the project may put on the device.

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::Index;
use super::fortran::lower;
use crate::preprocess::{Dialect, Lexer, after_brackets, starts_with};

impl Index<'_> {
    /// Whether any data clause or OpenACC runtime call in the project names this, in any case.
    pub fn maps_somewhere(&self, name: &str) -> bool {
        self.mapped_names.get_or_init(|| self.find_mapped_names()).contains(&lower(name))
    }

    fn find_mapped_names(&self) -> FxHashSet<SmolStr> {
        let mut names = FxHashSet::default();
        for id in self.unit_ids().filter(|&id| self.unit(id).accelerated && !self.is_c(id)) {
            let (text, range) = (&self.compilation(id).text, &self.details(id).ranges[0]);
            let directives = text.directives_in(range).iter().map(|line| line.text.as_str());
            let code = text.code.as_str()[range.clone()].lines();
            let calls = code.filter(|line| line.contains("acc_") || line.contains("ACC_"));
            directives.chain(calls).for_each(|text| add_mapped(text, &mut names));
        }
        for ((_, file), scan) in self.sources.iter().zip(&self.c_scans) {
            if scan.accelerated && file.text.contains("acc") {
                // With the quotes gone, the text of a `_Pragma` is seen too.
                add_mapped(&file.text.replace('"', " "), &mut names);
            }
        }
        names
    }
}

fn add_mapped(text: &str, names: &mut FxHashSet<SmolStr>) {
    const MAPPING: &[&str] = &[
        "copy",
        "create",
        "pcopy",
        "pcreate",
        "present_or",
        "device_resident",
        "link",
        "map_data",
        "local",
        "mirror",
    ];
    let mut list_end = 0;
    for token in Lexer::new(text, 0..text.len(), Dialect::Fortran) {
        let word = &text[token.clone()];
        if token.start < list_end {
            names.insert(lower(word));
            continue;
        }
        let word = if starts_with(word, "acc_") { &word[4..] } else { word };
        let rest = text[token.end..].trim_ascii_start();
        if rest.starts_with('(') && MAPPING.iter().any(|prefix| starts_with(word, prefix)) {
            list_end = text.len() - after_brackets(rest).len();
        }
    }
}
