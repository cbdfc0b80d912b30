//! A short cut past the grammar for plain statements, which are most of any code.
//!
//! It builds the nodes that the grammar would, many times faster, and a test holds it to that.
//! Whatever it does not take whole is left to the grammar.

mod declaration;
mod expression;
mod statement;
#[cfg(test)]
mod tests;

use std::ops::Range;

use super::split::Line;
use super::tree::FlatNode;
use super::words::Scanner;

/// Longer statements are rare, and here their cost would grow with the square of their length.
const LONGEST_STATEMENT: usize = 2_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnitPart {
    Specification,
    Body,
}

/// What a line is to the constructs around it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LineRole {
    Whole,
    If,
    ElseIf,
    Else,
    EndIf,
    Do,
    EndDo,
    /// Only the grammar reads it.
    Other,
}

/// Some lines, with their nodes.
struct LineRun {
    role: LineRole,
    lines: Range<usize>,
    nodes: Range<usize>,
}

/// A procedure's statements, with those that are plain already parsed.
#[derive(Default)]
pub struct Plain {
    pub nodes: Vec<FlatNode>,
    pieces: Vec<LineRun>,
}

/// Adds the nodes of one statement.
struct PlainParser<'a> {
    text: Scanner<'a>,
    /// Where the last token ended.
    end: usize,
    nodes: &'a mut Vec<FlatNode>,
    depth: usize,
}

impl Plain {
    pub fn read(rewritten: &[u8], lines: &[Line], part: UnitPart) -> Self {
        let mut plain = Self::default();
        for (at, line) in lines.iter().enumerate() {
            let first = plain.nodes.len();
            let role = match (line.substitute, part) {
                (Some("end do"), _) => {
                    plain.nodes.push(FlatNode::leaf("end_do_loop_statement", line.range.clone()));
                    Some(LineRole::EndDo)
                }
                (_, UnitPart::Body) => {
                    read_line(rewritten, line, &mut plain.nodes, PlainParser::executable)
                }
                _ => read_line(rewritten, line, &mut plain.nodes, PlainParser::declaration),
            };
            let role = role.unwrap_or(LineRole::Other);
            plain.add(LineRun { role, lines: at..at + 1, nodes: first..plain.nodes.len() }, lines);
        }
        plain
    }

    /// Whether nothing is left for the grammar.
    pub fn is_complete(&self) -> bool {
        self.pieces.iter().all(|piece| piece.role == LineRole::Whole)
    }

    /// The lines that are left, and in place of each plain run one statement that stands for it.
    pub fn remainder(&self, lines: &[Line], part: UnitPart) -> Vec<Line> {
        let stand_in = if part == UnitPart::Body { "_=_" } else { "integer _" };
        let line = |piece: &LineRun| {
            let first = lines[piece.lines.start].clone();
            if piece.role != LineRole::Whole {
                return first;
            }
            let range = first.range.start..lines[piece.lines.end - 1].range.end;
            Line { range, substitute: Some(stand_in), parsed: piece.nodes.clone(), ..first }
        };
        self.pieces.iter().map(line).collect()
    }

    fn add(&mut self, mut piece: LineRun, lines: &[Line]) {
        if let Some(opening) = self.opening_of(piece.role) {
            let opened = self.pieces.split_off(opening);
            self.close(&opened, &piece, lines);
            piece.role = LineRole::Whole;
            (piece.lines.start, piece.nodes.start) = (opened[0].lines.start, opened[0].nodes.start);
        }
        let is_inner = |piece: &LineRun| lines[piece.lines.start].is_inner;
        match self.pieces.last_mut() {
            Some(last)
                if [last.role, piece.role] == [LineRole::Whole; 2]
                    && is_inner(last) == is_inner(&piece) =>
            {
                (last.lines.end, last.nodes.end) = (piece.lines.end, piece.nodes.end);
            }
            _ => self.pieces.push(piece),
        }
    }

    /// The piece that opens the construct which `ending` ends, if all between them is plain.
    fn opening_of(&self, ending: LineRole) -> Option<usize> {
        let opening = match ending {
            LineRole::EndIf => LineRole::If,
            LineRole::EndDo => LineRole::Do,
            _ => return None,
        };
        let mut may_be_else = true;
        let at = self.pieces.iter().rposition(|piece| match piece.role {
            LineRole::Whole => false,
            LineRole::Else | LineRole::ElseIf if ending == LineRole::EndIf => {
                !std::mem::take(&mut may_be_else) && piece.role == LineRole::Else
            }
            _ => true,
        })?;
        (self.pieces[at].role == opening).then_some(at)
    }

    /// Stretches a construct's node over all its lines, and each clause's over its own.
    fn close(&mut self, opened: &[LineRun], ending: &LineRun, lines: &[Line]) {
        let mut next = ending;
        for clause in opened[1..].iter().rev().filter(|piece| piece.role != LineRole::Whole) {
            let end = lines[next.lines.start - 1].range.end;
            self.nodes[clause.nodes.start].stretch(next.nodes.start - clause.nodes.start, end);
            next = clause;
        }
        let (first, end) = (opened[0].nodes.start, self.nodes[ending.nodes.start].range().end);
        self.nodes[first].stretch(ending.nodes.end - first, end);
    }
}

/// The nodes of a procedure's first statement, if it is plain.
pub fn header(rewritten: &[u8], line: &Line) -> Option<Vec<FlatNode>> {
    if line.range.is_empty() {
        return Some(vec![FlatNode::leaf("subroutine_statement", line.range.clone())]);
    }
    let mut nodes = Vec::new();
    read_line(rewritten, line, &mut nodes, PlainParser::header).map(|_| nodes)
}

fn read_line<'a>(
    rewritten: &'a [u8],
    line: &Line,
    nodes: &'a mut Vec<FlatNode>,
    read: fn(&mut PlainParser<'a>) -> Option<LineRole>,
) -> Option<LineRole> {
    if line.substitute.is_some() || line.range.len() > LONGEST_STATEMENT {
        return None;
    }
    let mut text = Scanner::new(&rewritten[..line.range.end]);
    text.at = line.range.start;
    let first = nodes.len();
    let mut reader = PlainParser { text, end: line.range.start, nodes, depth: 0 };
    let role = read(&mut reader).filter(|_| reader.text.peek().is_none());
    if role.is_none() {
        reader.nodes.truncate(first);
    }
    role
}

impl<'a> PlainParser<'a> {
    /// Takes `token` if it comes next.
    fn eat(&mut self, token: &str) -> bool {
        let found = self.text.eat(token);
        if found {
            self.end = self.text.at;
        }
        found
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn word(&mut self) -> &'a str {
        let word = self.text.word();
        self.end = self.text.at;
        word
    }

    fn next_word(&self) -> &'a str {
        { self.text }.word()
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.next_word() == word && self.eat(word)
    }

    /// Adds a node over whatever `read` takes.
    fn node(
        &mut self,
        kind: &'static str,
        read: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.text.peek()?;
        let first = self.nodes.len();
        self.nodes.push(FlatNode::leaf(kind, self.text.at..self.text.at));
        read(self)?;
        let size = self.nodes.len() - first;
        self.nodes[first].stretch(size, self.end);
        Some(())
    }

    /// Puts the nodes from `first` on under a new one.
    fn wrap(&mut self, kind: &'static str, first: usize) {
        let mut parent = FlatNode::leaf(kind, self.nodes[first].range());
        parent.stretch(self.nodes.len() - first + 1, self.end);
        self.nodes.insert(first, parent);
    }

    fn name(&mut self, kind: &'static str) -> Option<()> {
        self.text.peek().filter(|first| first.is_ascii_alphabetic() || *first == b'_')?;
        self.node(kind, |reader| (!reader.word().is_empty()).then_some(()))
    }

    /// One item or more, with commas between them.
    fn list(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        item(self)?;
        while self.eat(",") {
            item(self)?;
        }
        Some(())
    }
}
