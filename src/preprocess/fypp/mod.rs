//! Renders fypp templates. No Python runs: a subset of its expressions is evaluated here.
//!
//! What cannot be evaluated stays in the text, where it costs one statement as a syntax error.

mod evaluate;
mod syntax;
mod template;
mod value;

use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use template::is_template;

use super::token::split_word;
use super::{LocatedText, Preprocessor, limits};
use crate::source::{FileId, Skipped, Span};
use syntax::{PythonExpr, target_names};
use template::{NodeKind, Section, TemplateNode, split_call};
use value::PythonValue;

pub struct Rendered {
    pub text: LocatedText,
    /// The templates that it includes.
    pub files: Vec<FileId>,
    pub skipped: Vec<Skipped>,
    pub missing: Vec<Skipped>,
}

/// Each with its keyword, if it has one.
type CallArguments = Vec<(Option<String>, PythonValue)>;

struct Definition {
    /// As written: `a`, `b=1`, `*rest` or `**others`.
    parameters: Vec<String>,
    body: Rc<[TemplateNode]>,
}

struct Renderer<'a> {
    project: &'a Preprocessor<'a>,
    /// The variables of the file, and then of each macro call. A value may be unknown.
    scopes: Vec<FxHashMap<String, Option<PythonValue>>>,
    /// The names that each macro call has declared `#:global`, with its depth in `scopes`.
    globals: Vec<(usize, String)>,
    macros: FxHashMap<String, Rc<Definition>>,
    files: Vec<FileId>,
    skipped: Vec<Skipped>,
    missing: Vec<Skipped>,
    depth: usize,
    steps: usize,
}

pub fn render(project: &Preprocessor, file: FileId) -> Result<Rendered, Skipped> {
    let mut renderer = Renderer {
        project,
        scopes: vec![FxHashMap::default()],
        globals: Vec::new(),
        macros: FxHashMap::default(),
        files: Vec::new(),
        skipped: Vec::new(),
        missing: Vec::new(),
        depth: 0,
        steps: 0,
    };
    let name = project.sources.get(file).path.to_string_lossy();
    renderer.assign(&["_FILE_".into()], Some(PythonValue::text(name)));
    renderer.assign(&["_LINE_".into()], Some(PythonValue::Int(1)));
    for (name, text) in &project.settings.defines {
        let text = if project.settings.bare_defines.contains(name) { "None" } else { text };
        let value = renderer.evaluate_text(text).unwrap_or(PythonValue::text(text));
        renderer.assign(std::slice::from_ref(name), Some(value));
    }
    let mut text = LocatedText::default();
    renderer.file(file, &mut text);
    if renderer.spend(0).is_none() {
        let reason = "the fypp template is too large or too deep".into();
        return Err(Skipped { span: Span::new(file, 0, 0), reason });
    }
    Ok(Rendered {
        text,
        files: renderer.files,
        skipped: renderer.skipped,
        missing: renderer.missing,
    })
}

impl Renderer<'_> {
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps = self.steps.saturating_add(steps);
        (self.steps <= limits::TEMPLATE_STEPS).then_some(())
    }

    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.spend(if self.depth == 2 * limits::NESTING { usize::MAX } else { 1 })?;
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn variable(&self, name: &str) -> Option<&Option<PythonValue>> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name))
    }

    /// Several names take the items of the value.
    fn assign(&mut self, names: &[String], value: Option<PythonValue>) {
        let items = value
            .as_ref()
            .filter(|_| names.len() != 1)
            .and_then(|value| value.items())
            .unwrap_or_default();
        for (at, name) in names.iter().enumerate() {
            let own = if names.len() == 1 { value.clone() } else { items.get(at).cloned() };
            if let Some(scope) = self.scope_of(name) {
                scope.insert(name.clone(), own);
            }
        }
    }

    /// Where the current macro call keeps this variable.
    fn scope_of(&mut self, name: &str) -> Option<&mut FxHashMap<String, Option<PythonValue>>> {
        let is_global =
            self.globals.iter().any(|(depth, own)| *depth == self.scopes.len() && own == name);
        if is_global { self.scopes.first_mut() } else { self.scopes.last_mut() }
    }

    fn source(&self, span: Span) -> &str {
        let text = &self.project.sources.get(span.file).text;
        text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    fn file(&mut self, file: FileId, out: &mut LocatedText) {
        let text = &self.project.sources.get(file).text;
        if self.spend(text.len() / 4).is_some() {
            self.files.push(file);
            self.nodes(&template::parse(file, text), out);
            out.push_filler("\n");
        }
    }

    fn nodes(&mut self, nodes: &[TemplateNode], out: &mut LocatedText) {
        self.nested(|renderer| nodes.iter().try_for_each(|node| renderer.node(node, out)));
    }

    fn node(&mut self, node: &TemplateNode, out: &mut LocatedText) -> Option<()> {
        self.spend(1 + (node.span.end - node.span.start) as usize / 4)?;
        let mut made = LocatedText::default();
        let done = match &node.kind {
            NodeKind::Text => None,
            NodeKind::Value(text) => self.value(text, &mut made),
            NodeKind::DirectCall(text) => self.direct_call(text, &mut made),
            NodeKind::Simple(keyword, rest) => return self.simple(keyword, rest, node.span, out),
            NodeKind::Block(sections) => match sections.first()?.keyword.as_str() {
                "call" | "block" => self.block_call(sections, &mut made),
                _ => return self.block(sections, node.span, out),
            },
        };
        // A macro that makes whole procedures is where their faults are best shown.
        let text = made.as_str().trim_end_matches(['\r', '\n']);
        let has_procedure = || {
            text.lines().any(|line| {
                ["end subroutine", "end function"]
                    .iter()
                    .any(|end| super::starts_with(line.trim_start(), end))
            })
        };
        match done {
            None => out.push(self.source(node.span), node.span),
            Some(()) if matches!(node.kind, NodeKind::Block(_)) => {
                out.push_from(&made, 0..made.as_str().len())
            }
            Some(()) if has_procedure() => out.push_from(&made, 0..text.len()),
            Some(()) => out.push(text, Span { expanded: true, ..node.span }),
        }
        if matches!(node.kind, NodeKind::Block(_)) {
            out.push_filler("\n");
        }
        self.spend(made.as_str().len() / 4)
    }

    fn value(&mut self, text: &str, out: &mut LocatedText) -> Option<()> {
        match syntax::parse(text)? {
            PythonExpr::Call(name, arguments) if self.macros.contains_key(&name) => {
                let arguments = self.arguments(&arguments)?;
                self.call_macro(&name, arguments, out)
            }
            expr => self.evaluate(&expr).map(|value| out.push_filler(&value.to_string())),
        }
    }

    fn direct_call(&mut self, text: &str, out: &mut LocatedText) -> Option<()> {
        let (name, written) = split_call(text);
        let parameters = &self.macros.get(name)?.clone().parameters;
        let mut arguments = Vec::new();
        for argument in written {
            let is_parameter =
                |word: &str| parameters.iter().any(|it| split_word(it).0 == word.trim());
            let keyed = argument
                .split_once('=')
                .filter(|(word, rest)| is_parameter(word) && !rest.starts_with('='));
            let text = keyed.map_or(argument, |keyed| keyed.1.trim());
            let text =
                text.strip_prefix('{').and_then(|text| text.strip_suffix('}')).unwrap_or(text);
            arguments.push((keyed.map(|keyed| keyed.0.trim().into()), self.substitute(text)?));
        }
        self.call_macro(name, arguments, out)
    }

    /// The text with each `${...}$` in it evaluated.
    fn substitute(&mut self, text: &str) -> Option<PythonValue> {
        let mut done = String::new();
        for node in template::parse_inline(text).iter() {
            match &node.kind {
                NodeKind::Value(expr) => done += &self.evaluate_text(expr)?.to_string(),
                _ => done += text.get(node.span.start as usize..node.span.end as usize)?,
            }
        }
        Some(PythonValue::text(done))
    }

    /// `#:call name(...)`: each section's text is one more argument.
    fn block_call(&mut self, sections: &[Section], out: &mut LocatedText) -> Option<()> {
        let (name, mut arguments) = match syntax::parse(&sections.first()?.header)? {
            PythonExpr::Call(name, arguments) => (name, self.arguments(&arguments)?),
            PythonExpr::Name(name) => (name, Vec::new()),
            _ => return None,
        };
        let mut bodies = Vec::new();
        for section in sections {
            let mut body = LocatedText::default();
            self.nodes(&section.body, &mut body);
            arguments.push((None, PythonValue::text(body.as_str().trim_end())));
            bodies.push(body);
        }
        let mut made = LocatedText::default();
        self.call_macro(&name, arguments, &mut made)?;
        // The body keeps its own places where it comes through unchanged.
        let (body, text) = (bodies.first()?, made.as_str());
        let length = body.as_str().trim_end().len();
        let span = Span { expanded: true, ..body.span(0..length) };
        if length == 0 {
            out.push_from(&made, 0..text.len());
            return Some(());
        }
        let Some(start) = text.find(&body.as_str()[..length]) else {
            out.push(text, span);
            return Some(());
        };
        out.push(&text[..start], Span { end: span.start, ..span });
        out.push_from(body, 0..length);
        out.push(&text[start + length..], Span { start: span.end, ..span });
        Some(())
    }

    fn call_macro(
        &mut self,
        name: &str,
        arguments: CallArguments,
        out: &mut LocatedText,
    ) -> Option<()> {
        let definition = self.macros.get(name)?.clone();
        let (keyed, positional): (Vec<_>, Vec<_>) =
            arguments.into_iter().partition(|it| it.0.is_some());
        let mut positional = positional.into_iter().map(|it| it.1);
        let keywords: Vec<String> = keyed.iter().filter_map(|it| it.0.clone()).collect();
        let mut scope: FxHashMap<_, _> =
            keyed.into_iter().filter_map(|it| Some((it.0?, Some(it.1)))).collect();
        for parameter in &definition.parameters {
            let (name, default) = parameter.split_once('=').unwrap_or((parameter, ""));
            if let Some(name) = name.strip_prefix("**") {
                let is_listed =
                    |key: &String| definition.parameters.iter().any(|it| split_word(it).0 == key);
                let mut others: Vec<_> = scope
                    .iter()
                    .filter(|(key, _)| !is_listed(key) && keywords.contains(key))
                    .collect();
                others.sort_by_key(|(key, _)| keywords.iter().position(|it| it == *key));
                let pairs = others
                    .into_iter()
                    .map(|(key, value)| Some((PythonValue::text(key), value.clone()?)));
                scope.insert(name.into(), pairs.collect::<Option<_>>().map(PythonValue::Dict));
            } else if let Some(name) = name.strip_prefix('*') {
                scope.insert(name.into(), Some(PythonValue::List(positional.by_ref().collect())));
            } else if !scope.contains_key(name.trim()) {
                scope.insert(
                    name.trim().into(),
                    positional.next().or_else(|| self.evaluate_text(default)),
                );
            }
        }
        self.scopes.push(scope);
        self.nodes(&definition.body, out);
        self.scopes.pop();
        self.globals.retain(|(depth, _)| *depth <= self.scopes.len());
        Some(())
    }

    fn simple(
        &mut self,
        keyword: &str,
        rest: &str,
        span: Span,
        out: &mut LocatedText,
    ) -> Option<()> {
        match keyword {
            "set" => {
                let (names, value) = rest.split_once('=').unwrap_or((rest, "None"));
                let value = self.evaluate_text(value);
                self.assign(&target_names(names), value);
            }
            "global" => self
                .globals
                .extend(target_names(rest).into_iter().map(|name| (self.scopes.len(), name))),
            "del" => {
                for name in target_names(rest) {
                    self.scope_of(&name)?.remove(&name);
                    self.macros.remove(&name);
                }
            }
            "include" => match self.project.includes.find(rest, span.file) {
                Some(file) => self.file(file, out),
                None => self.missing.extend(self.project.includes.missing(rest, span)),
            },
            _ => {}
        }
        Some(())
    }

    fn block(&mut self, sections: &[Section], span: Span, out: &mut LocatedText) -> Option<()> {
        let Section { keyword, header, body } = sections.first()?;
        match keyword.as_str() {
            "if" => {
                let mut holds = |it: &&Section| {
                    it.keyword == "else"
                        || self.evaluate_text(&it.header).is_some_and(|it| it.is_true())
                };
                let taken = sections.iter().find(&mut holds);
                taken.into_iter().for_each(|section| self.nodes(&section.body, out));
            }
            "for" => {
                let (names, items) = header.split_once(" in ").unwrap_or_default();
                let Some(items) = self.evaluate_text(items).and_then(|items| items.items()) else {
                    let reason = "the items of this fypp loop could not be computed".into();
                    self.skipped.push(Skipped { span, reason });
                    return Some(());
                };
                for item in items.iter() {
                    self.assign(&target_names(names), Some(item.clone()));
                    self.nodes(body, out);
                }
            }
            "def" => {
                let (name, parameters) = split_call(header);
                let parameters = parameters.into_iter().map(Into::into).collect();
                self.macros
                    .insert(name.into(), Rc::new(Definition { parameters, body: body.clone() }));
            }
            _ => self.nodes(body, &mut LocatedText::default()),
        }
        Some(())
    }
}
