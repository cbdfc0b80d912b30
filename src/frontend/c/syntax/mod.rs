//! Parses a translation unit in pieces: first its outline, then each function body on demand.

mod node;
mod outline;
mod rewrite;
mod token;
mod trees;

use std::cell::RefCell;
use std::ops::{ControlFlow, Range};

pub use node::CNode;
use rustc_hash::{FxHashMap, FxHashSet};
use token::Tokens;
use tree_sitter::{ParseOptions, ParseState, Parser, Tree};
pub use trees::SharedTrees;
use typed_arena::Arena;

use crate::ir::SymbolId;
use crate::source::FileId;

/// The most text that is parsed as one piece, not counting blanks.
const MAX_PIECE_BYTES: usize = 3 << 20;

/// What a word means outside the body that is being parsed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WordMeaning {
    Type,
    Variable,
    Other,
}

/// What a unit has in common with others.
pub struct Headers<'a> {
    pub trees: &'a SharedTrees,
    /// The file that the code at an offset comes from, if other units read that too.
    pub shared_file: &'a dyn Fn(usize) -> Option<FileId>,
}

pub struct UnitSyntax<'a> {
    code: &'a str,
    cpp: bool,
    rewritten: Vec<u8>,
    bodies: Vec<Range<usize>>,
    /// Where each declaration of the top level lies.
    declarations: Vec<Range<usize>>,
    headers: Headers<'a>,
    trees: &'a Arena<Tree>,
    parser: RefCell<Parser>,
    parsed: RefCell<FxHashMap<Range<usize>, Option<CNode<'a>>>>,
}

impl<'a> UnitSyntax<'a> {
    pub fn new(code: &'a str, cpp: bool, trees: &'a Arena<Tree>, headers: Headers<'a>) -> Self {
        let mut rewritten = code.as_bytes().to_vec();
        let tokens = rewrite::drop_extensions(&Tokens::of(code), &mut rewritten, cpp);
        let bodies = outline::function_bodies(&tokens, code);
        let declarations = outline::declarations(&tokens, &bodies);
        let mut parser = Parser::new();
        let grammar = if cpp { tree_sitter_cuda::LANGUAGE } else { tree_sitter_c::LANGUAGE };
        // With no grammar every parse fails, and is reported as such.
        parser.set_language(&grammar.into()).ok();
        Self {
            code,
            cpp,
            rewritten,
            bodies,
            declarations,
            headers,
            trees,
            parser: parser.into(),
            parsed: RefCell::default(),
        }
    }

    /// The unit with empty function bodies, in pieces that each have one shared header or none.
    pub fn outline(&self) -> Option<Vec<CNode<'a>>> {
        let mut text = self.rewritten.clone();
        for body in &self.bodies {
            rewrite::blank(&mut text, body.start + 1..body.end);
            if let Some(last) = text.get_mut(body.end - 1) {
                *last = b'}';
            }
            // The grammar reads `void f() {};` as a variable with an empty initialiser.
            let mut after =
                text.iter_mut().skip(body.end).skip_while(|byte| byte.is_ascii_whitespace());
            if let Some(semicolon @ b';') = after.next() {
                *semicolon = b' ';
            }
        }
        let file = |range: &Range<usize>| (self.headers.shared_file)(range.start);
        let pieces = self.declarations.chunk_by(|a, b| file(a) == file(b));
        let parse = |piece: &[Range<usize>]| {
            let start = piece.first()?.start;
            self.parse(text.get(start..piece.last()?.end)?, start)
        };
        pieces.map(parse).collect()
    }

    pub fn bodies(&self) -> &[Range<usize>] {
        &self.bodies
    }

    /// The statements of `block`, which is empty in the outline.
    pub fn body(
        &self,
        block: CNode<'a>,
        meaning: &dyn Fn(&str) -> WordMeaning,
    ) -> Option<CNode<'a>> {
        let Ok(at) = self.bodies.binary_search_by_key(&block.start(), |body| body.start) else {
            return Some(block);
        };
        let range = self.bodies[at].clone();
        let parse = || {
            let mut text = self.rewritten.get(range.clone())?.to_vec();
            rewrite::disambiguate(&Tokens::of(self.code.get(range.clone())?), &mut text, meaning);
            let root = self.parse(&text, range.start)?;
            let whole = |node: &CNode| node.is("compound_statement") && node.end() == range.end;
            root.first().filter(whole)
        };
        *self.parsed.borrow_mut().entry(range.clone()).or_insert_with(parse)
    }

    /// Text that the grammar took for types, read again as the arguments of a call.
    pub fn arguments(&self, range: Range<usize>) -> Option<CNode<'a>> {
        const OPENING: &[u8] = b"{0+f(";
        let parse = || {
            let text = [OPENING, self.rewritten.get(range.clone())?, b");}"].concat();
            let root = self.parse(&text, range.start.checked_sub(OPENING.len())?)?;
            let call = root.first()?.first()?.first()?.field("right")?;
            call.field("arguments").filter(|list| !list.is_broken())
        };
        *self.parsed.borrow_mut().entry(range.clone()).or_insert_with(parse)
    }

    /// A statement that the grammar took for an expression, read again as a declaration.
    pub fn declaration(&self, range: Range<usize>) -> Option<CNode<'a>> {
        const OPENING: &[u8] = b"{const ";
        let parse = || {
            let text = [OPENING, self.rewritten.get(range.clone())?, b"}"].concat();
            let root = self.parse(&text, range.start.checked_sub(OPENING.len())?)?;
            let is_whole = |node: &CNode| node.is("declaration") && node.end() == range.end;
            root.first()?.first().filter(|node| is_whole(node) && !node.is_broken())
        };
        *self.parsed.borrow_mut().entry(range.clone()).or_insert_with(parse)
    }

    /// The distinct words of a range, in order.
    pub fn words(&self, range: Range<usize>) -> Vec<&'a str> {
        let tokens = Tokens::of(self.code.get(range).unwrap_or_default());
        let mut seen = rustc_hash::FxHashSet::default();
        let words = tokens.0.into_iter().filter(|token| token.is_word());
        words.map(|token| token.text).filter(|word| seen.insert(*word)).collect()
    }

    fn parse(&self, text: &[u8], base: usize) -> Option<CNode<'a>> {
        let tree = match (self.headers.shared_file)(base) {
            Some(_) => self.headers.trees.get(text, self.cpp, || self.tree(text)),
            None => self.tree(text),
        };
        Some(CNode::root(self.trees.alloc(tree?), base, self.code, self.cpp))
    }

    fn tree(&self, text: &[u8]) -> Option<Tree> {
        let is_large = text.len() > MAX_PIECE_BYTES;
        if is_large
            && text.iter().filter(|byte| !byte.is_ascii_whitespace()).count() > MAX_PIECE_BYTES
        {
            return None;
        }
        // Recovery from junk is slow. Counting the parser's steps keeps the limit repeatable.
        let mut budget = 200 + text.len() / 6;
        let mut spend = |_: &ParseState| {
            budget = budget.saturating_sub(1);
            if budget == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let options = ParseOptions::new().progress_callback(&mut spend);
        let mut read = |at: usize, _| text.get(at..).unwrap_or_default();
        let mut parser = self.parser.borrow_mut();
        parser.reset();
        parser.parse_with_options(&mut read, None, Some(options))
    }
}

/// What tells each function body of a unit from others, without parsing.
pub fn body_marks(code: &str, cpp: bool) -> FxHashSet<SymbolId> {
    let tokens = rewrite::drop_extensions(&Tokens::of(code), &mut code.as_bytes().to_vec(), cpp);
    let bodies = outline::function_bodies(&tokens, code);
    bodies.into_iter().filter_map(|range| code.get(range)).map(SymbolId::of).collect()
}
