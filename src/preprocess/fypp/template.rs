//! Reads a fypp template into a tree of text and directives.

use std::ops::Range;
use std::rc::Rc;

use crate::preprocess::limits::NESTING;
use crate::preprocess::token::{lines, split_word};
use crate::source::{FileId, Span};

pub struct TemplateNode {
    pub kind: NodeKind,
    pub span: Span,
}

pub enum NodeKind {
    Text,
    /// `${...}$` or `$:`.
    Value(String),
    /// `@{...}@` or `@:`.
    DirectCall(String),
    /// A directive with no body: its keyword and the rest.
    Simple(String, String),
    /// `if`, `for`, `def`, `call` or `mute`.
    Block(Vec<Section>),
}

/// A block's opening directive, or an `elif` or `else`, with what follows it.
pub struct Section {
    pub keyword: String,
    pub header: String,
    pub body: Rc<[TemplateNode]>,
}

pub fn is_template(text: &str) -> bool {
    memchr::memchr2_iter(b'#', b'@', text.as_bytes()).any(|at| {
        text[at + 1..].starts_with(':')
            && text[..at]
                .trim_end_matches([' ', '\t'])
                .bytes()
                .next_back()
                .is_none_or(|b| b == b'\n')
    })
}

pub fn parse(file: FileId, text: &str) -> Rc<[TemplateNode]> {
    let mut reader = TemplateParser { file, text, nodes: Vec::new() };
    let mut lines = lines(text, 0..text.len());
    while let Some(mut line) = lines.next() {
        let content = text[line.clone()].trim();
        let Some((mark @ ("#:" | "$:" | "@:"), rest)) = content.split_at_checked(2) else {
            if !content.starts_with("#!") {
                reader.inline(line.start..text.len().min(line.end + 1));
            }
            continue;
        };
        line.start = line.end - text[line.clone()].trim_start().len();
        let mut joined = rest.to_owned();
        while joined.ends_with('&')
            && let Some(next) = lines.next()
        {
            joined.pop();
            line.end = next.end;
            joined.push_str(text[next].trim().trim_start_matches('&'));
        }
        reader.directive(mark, &joined, line.clone());
        if mark != "#:" {
            reader.push(NodeKind::Text, line.end..text.len().min(line.end + 1));
        }
    }
    nest(&mut reader.nodes.into_iter(), 0).0
}

/// Text with inline directives, as in an argument of a direct call.
pub fn parse_inline(text: &str) -> Rc<[TemplateNode]> {
    let mut reader = TemplateParser { file: FileId::default(), text, nodes: Vec::new() };
    reader.inline(0..text.len());
    nest(&mut reader.nodes.into_iter(), 0).0
}

struct TemplateParser<'a> {
    file: FileId,
    text: &'a str,
    nodes: Vec<TemplateNode>,
}

impl TemplateParser<'_> {
    fn push(&mut self, kind: NodeKind, range: Range<usize>) {
        self.nodes.push(TemplateNode {
            kind,
            span: Span::new(self.file, range.start as u32, range.end as u32),
        });
    }

    fn directive(&mut self, mark: &str, content: &str, range: Range<usize>) {
        let (keyword, rest) = split_word(content.trim_start());
        let kind = match mark.as_bytes().first() {
            Some(b'$') => NodeKind::Value(content.into()),
            Some(b'@') => NodeKind::DirectCall(content.into()),
            _ => NodeKind::Simple(keyword.into(), rest.trim().into()),
        };
        self.push(kind, range);
    }

    fn inline(&mut self, mut range: Range<usize>) {
        let text = self.text;
        while let Some((start, end)) = first_inline(&text[range.clone()]) {
            let (start, end) = (range.start + start, range.start + end);
            self.push(NodeKind::Text, range.start..start);
            self.directive(&text[start..], &text[start + 2..end - 2], start..end);
            range.start = end;
        }
        self.push(NodeKind::Text, range);
    }
}

fn first_inline(text: &str) -> Option<(usize, usize)> {
    let opens = |&brace: &usize| text[..brace].ends_with(['$', '#', '@']);
    let brace = memchr::memchr_iter(b'{', text.as_bytes()).find(opens)?;
    let length = text[brace..].find(&format!("}}{}", &text[brace - 1..brace]))?;
    Some((brace - 1, brace + length + 2))
}

/// The nodes up to the directive that ends their section, and that directive.
fn nest(
    flat: &mut dyn Iterator<Item = TemplateNode>,
    depth: usize,
) -> (Rc<[TemplateNode]>, Option<(String, String)>) {
    let mut nodes = Vec::new();
    while let Some(TemplateNode { kind, span }) = flat.next() {
        let NodeKind::Simple(keyword, header) = kind else {
            nodes.push(TemplateNode { kind, span });
            continue;
        };
        let continues = |keyword: &str| matches!(keyword, "elif" | "else" | "nextarg" | "contains");
        if depth > 0 && (keyword.starts_with("end") || continues(&keyword)) {
            return (nodes.into(), Some((keyword, header)));
        }
        if depth == NESTING
            || !matches!(&*keyword, "if" | "for" | "def" | "call" | "block" | "mute")
        {
            nodes.push(TemplateNode { kind: NodeKind::Simple(keyword, header), span });
            continue;
        }
        let mut sections = Vec::new();
        let mut opening = Some((keyword, header));
        while let Some((keyword, header)) = opening {
            let (body, closing) = nest(flat, depth + 1);
            sections.push(Section { keyword, header, body });
            opening = closing.filter(|closing| continues(&closing.0));
        }
        nodes.push(TemplateNode { kind: NodeKind::Block(sections), span });
    }
    (nodes.into(), None)
}

/// The name and the arguments of `name(a, f(b, c))`, split at the outermost commas.
pub fn split_call(text: &str) -> (&str, Vec<&str>) {
    let (name, rest) = split_word(text.trim());
    let list =
        rest.trim().strip_prefix('(').and_then(|list| list.strip_suffix(')')).unwrap_or_default();
    let (mut depth, mut quote) = (0, None);
    let splits = |character| {
        match (quote, character) {
            (Some(opening), _) if opening == character => quote = None,
            (None, '"' | '\'') => quote = Some(character),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth -= 1,
            _ => {}
        }
        character == ',' && depth == 0 && quote.is_none()
    };
    (name, list.split(splits).map(str::trim).filter(|argument| !argument.is_empty()).collect())
}
