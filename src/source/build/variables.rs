//! The variables of make and CMake that hold the options of `-gpu=` and `-ta=`.

use std::borrow::Cow;

use super::files::BuildFile;

pub struct BuildVariables<'a>(&'a [BuildFile]);

impl<'a> BuildVariables<'a> {
    pub fn of(files: &'a [BuildFile]) -> Self {
        Self(files)
    }

    /// Repeats each line that has a variable among those options, once for each value that it is given.
    pub fn expand_targets<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if !text.lines().any(|line| reference(line).is_some()) {
            return text.into();
        }
        let forms = |line: &str| {
            let replaced = reference(line).into_iter().flat_map(|whole| {
                self.values(&whole[2..whole.len() - 1]).map(move |it| line.replace(whole, it))
            });
            let forms: Vec<_> = replaced.collect();
            if forms.is_empty() { vec![line.to_owned()] } else { forms }
        };
        Vec::from_iter(text.lines().flat_map(forms)).join("\n").into()
    }

    fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let lines =
            self.0.iter().filter(move |it| it.text.contains(name)).flat_map(|it| it.text.lines());
        lines.filter_map(move |line| {
            let (head, rest) = line.split_once(name)?;
            let head = head.trim().to_ascii_lowercase().replace(' ', "");
            let value = match head.as_str() {
                "set(" => rest.strip_prefix([' ', '\t'])?,
                "" | "export" => {
                    rest.trim_start_matches([' ', '\t', ':', '?']).strip_prefix('=')?
                }
                _ => return None,
            };
            Some(value.split_whitespace().next().unwrap_or("").trim_matches(['"', '\'', ')']))
        })
    }
}

/// The last `$(NAME)` or `${NAME}` among the options.
fn reference(line: &str) -> Option<&str> {
    let start = line.find("-gpu=").or_else(|| line.find("-ta="))?;
    let options = line[start..].split_whitespace().next()?;
    let from = &options[options.rfind('$')?..];
    let end = from.find([')', '}']).filter(|end| *end > 2 && from[1..].starts_with(['(', '{']))?;
    Some(&from[..=end])
}
