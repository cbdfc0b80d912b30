//! Reads one row of the table. `docs/libraries.md` gives the format.

use super::signature::{
    Amount, Effect, MemoryUse, Parameter, Processor, Signature, SizeFormula, Timing, Usage,
};
use crate::ir::{BinaryOp, Copies, MapAction, Name, Space};

/// A row with more names or deeper parentheses than this is refused.
const MOST_NAMES: usize = 1024;
const MOST_NESTING: usize = 16;

type RowResult<T> = Result<T, String>;

/// The names of a row, and what they do.
pub fn row(text: &str) -> RowResult<(Vec<String>, Signature)> {
    let (pattern, rest) = text.split_once('(').ok_or("`(` is missing after the name")?;
    let mut row = RowParser { rest, mentioned: Vec::new() };
    let signature = row.signature()?;
    match row.mentioned.iter().find(|name| !signature.has_parameter(name)) {
        Some(name) => Err(format!("`{name}` is not one of its parameters")),
        None => Ok((names(pattern.trim())?, signature)),
    }
}

/// `a{b,c}` stands for `ab` and `ac`.
fn names(pattern: &str) -> RowResult<Vec<String>> {
    let mut names = vec![String::new()];
    for (at, part) in pattern.split(['{', '}']).enumerate() {
        let choices = part.split(|c| c == ',' && at % 2 == 1).map(str::trim);
        names = choices
            .flat_map(|choice| names.iter().map(move |start| format!("{start}{choice}")))
            .collect();
        if names.len() > MOST_NAMES {
            return Err(format!("it stands for more than {MOST_NAMES} names"));
        }
    }
    let is_name = |name: &String| {
        let bare = name.strip_suffix('*').unwrap_or(name);
        !bare.is_empty() && bare.chars().all(|c| c.is_ascii_alphanumeric() || "_:".contains(c))
    };
    names.iter().all(is_name).then_some(names).ok_or_else(|| format!("`{pattern}` is not a name"))
}

struct RowParser<'a> {
    rest: &'a str,
    /// The parameters that extents and timings name.
    mentioned: Vec<Name>,
}

impl<'a> RowParser<'a> {
    fn signature(&mut self) -> RowResult<Signature> {
        let mut signature = Signature::default();
        while !self.eat(")") {
            let is_first = signature.parameters.is_empty() && signature.rest.is_none();
            if !is_first && !self.eat(",") {
                return self.expected("`,` or `)`");
            }
            match self.eat("...") {
                true => signature.rest = Some(self.parameter("")?),
                false => {
                    let name = self.word("a parameter's name")?;
                    signature.parameters.push(self.parameter(name)?);
                }
            }
        }
        signature.returns_status = self.eat("->");
        if signature.returns_status && !self.eat("status") {
            return self.expected("`status`");
        }
        if self.eat("enqueues") {
            signature.timing = Timing::Enqueues(self.stream()?);
        } else if self.eat("blocks") {
            signature.timing = Timing::Blocks(self.stream()?);
        }
        if self.eat("=") {
            let words = self.rest.trim();
            signature.effect =
                effect(words).ok_or_else(|| format!("`{words}` is not an effect"))?;
        } else if !self.rest.trim().is_empty() {
            return self.expected("`-> status`, `enqueues`, `blocks` or `=`");
        }
        Ok(signature)
    }

    fn parameter(&mut self, name: &str) -> RowResult<Parameter> {
        let is_optional = self.eat("?");
        let memory = if self.eat(":") { Some(self.memory()?) } else { None };
        Ok(Parameter { name: name.into(), is_optional, memory })
    }

    fn memory(&mut self) -> RowResult<MemoryUse> {
        let side = match () {
            () if self.eat("host") => Some(Processor::Host),
            () if self.eat("device") => Some(Processor::Device),
            () if self.eat("any") => None,
            () => return self.expected("`host`, `device` or `any`"),
        };
        let access = match () {
            () if self.eat("none") => Usage::None,
            () if self.eat("unknown") => Usage::Unknown,
            () if self.eat("in") => Usage::In,
            () if self.eat("out") => Usage::Out,
            () if !self.eat("inout") => {
                return self.expected("`in`, `out`, `inout`, `none` or `unknown`");
            }
            () if self.eat("?") => Usage::MaybeInOut,
            () if self.eat("if") => Usage::InOutIf(self.mention()?),
            () => Usage::InOut,
        };
        let mut extent = None;
        if self.eat("[") {
            extent = Some(Amount { count: self.sum(0)?, in_bytes: self.eat("bytes") });
            self.require("]")?;
        }
        Ok(MemoryUse { side, access, extent, is_kept: self.eat("kept") })
    }

    fn stream(&mut self) -> RowResult<Option<Name>> {
        if !self.eat("(") {
            return Ok(None);
        }
        let name = self.mention()?;
        self.require(")").map(|()| Some(name))
    }

    /// Each operator counts towards the depth, since the formula is a tree.
    fn sum(&mut self, depth: usize) -> RowResult<SizeFormula> {
        self.chain(depth, [("+", BinaryOp::Add), ("-", BinaryOp::Sub)], |row, depth| {
            row.chain(depth, [("*", BinaryOp::Mul), ("/", BinaryOp::Div)], Self::factor)
        })
    }

    fn chain(
        &mut self,
        mut depth: usize,
        signs: [(&str, BinaryOp); 2],
        operand: fn(&mut Self, usize) -> RowResult<SizeFormula>,
    ) -> RowResult<SizeFormula> {
        let mut formula = operand(self, depth)?;
        while let Some((_, op)) = signs.into_iter().find(|(sign, _)| self.eat(sign)) {
            depth += 1;
            formula = SizeFormula::Binary(op, Box::new([formula, operand(self, depth)?]));
        }
        Ok(formula)
    }

    fn factor(&mut self, depth: usize) -> RowResult<SizeFormula> {
        if depth > MOST_NESTING {
            return Err("an extent is too long".into());
        }
        let function =
            ["min", "max", "abs", "plain"].into_iter().find(|function| self.eat(function));
        if !self.eat("(") {
            let word = self.word("a number or a parameter")?;
            return Ok(word.parse().map_or_else(
                |_| SizeFormula::Parameter(self.mentioned(word)),
                SizeFormula::Number,
            ));
        }
        let first = self.sum(depth + 1)?;
        let mut second = || self.require(",").and_then(|()| self.sum(depth + 1));
        let formula = match function {
            Some("min") => SizeFormula::Min(Box::new([first, second()?])),
            Some("max") => SizeFormula::Max(Box::new([first, second()?])),
            Some("plain") => match first {
                SizeFormula::Parameter(name) => {
                    SizeFormula::Plain(name, Box::new([second()?, second()?]))
                }
                _ => return Err("`plain` takes a parameter first".into()),
            },
            Some(_) => SizeFormula::Abs(Box::new(first)),
            None => first,
        };
        self.require(")").map(|()| formula)
    }

    fn mention(&mut self) -> RowResult<Name> {
        self.word("a parameter's name").map(|word| self.mentioned(word))
    }

    fn mentioned(&mut self, word: &str) -> Name {
        self.mentioned.push(word.into());
        word.into()
    }

    fn word(&mut self, what: &str) -> RowResult<&'a str> {
        let rest = self.rest.trim_start();
        let (word, after) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
        if word.is_empty() {
            return self.expected(what);
        }
        self.rest = after;
        Ok(word)
    }

    /// Takes a sign, or a whole word.
    fn eat(&mut self, token: &str) -> bool {
        let after = self.rest.trim_start().strip_prefix(token);
        let after = after.filter(|after| !token.ends_with(is_word) || !after.starts_with(is_word));
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn require(&mut self, sign: &str) -> RowResult<()> {
        if self.eat(sign) { Ok(()) } else { self.expected(&format!("`{sign}`")) }
    }

    fn expected<T>(&self, what: &str) -> RowResult<T> {
        Err(match self.rest.trim() {
            "" => format!("{what} is missing at the end"),
            rest => format!("expected {what} before `{rest}`"),
        })
    }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn effect(words: &str) -> Option<Effect> {
    let space = |word| match word {
        "host" => Some(Space::Host),
        "device" => Some(Space::Device),
        "managed" => Some(Space::Managed),
        "pinned" => Some(Space::Pinned),
        _ => None,
    };
    let release = |to_host, detail| {
        Effect::Map(MapAction::Release {
            to_host,
            all: detail == "finalize",
            from_constructs: false,
        })
    };
    Some(match words.split_once(' ').unwrap_or((words, "")) {
        ("allocate", word) => Effect::Allocate(space(word)?),
        ("free", "runtime") => Effect::Free(None),
        ("free", word) => Effect::Free(Some(space(word)?)),
        ("copyout", detail @ ("" | "finalize")) => release(Copies::Once, detail),
        ("delete", detail @ ("" | "finalize")) => release(Copies::Never, detail),
        ("update", side @ ("host" | "device")) => Effect::Map(MapAction::Update {
            to_host: side == "host",
            must_be_present: true,
            is_expected: false,
        }),
        ("atomic", detail @ ("" | "lock")) => Effect::Atomic { may_lock: detail == "lock" },
        (word, "") => SIMPLE_EFFECTS.iter().find(|(name, _)| *name == word)?.1,
        _ => return None,
    })
}

#[rustfmt::skip]
const SIMPLE_EFFECTS: &[(&str, Effect)] = &[
    ("pure", Effect::Pure), ("inquiry", Effect::Inquiry), ("exit", Effect::Exit),
    ("assert", Effect::Assert), ("input", Effect::Input), ("register", Effect::Register),
    ("unregister", Effect::Unregister), ("device-alias", Effect::DeviceAlias),
    ("copy", Effect::Copy), ("fill", Effect::Fill), ("swap", Effect::Swap), ("view", Effect::View),
    ("rebind", Effect::Rebind), ("device-address", Effect::DeviceAddress), ("remap", Effect::Remap),
    ("switch-device", Effect::SwitchDevice), ("reset", Effect::Reset),
    ("last-error", Effect::LastError), ("raise-shared-limit", Effect::RaiseSharedLimit),
    ("on-device", Effect::OnDevice), ("order", Effect::Order),
    ("default-queue", Effect::DefaultQueue), ("queue-stream", Effect::QueueStream),
    ("block-barrier", Effect::BlockBarrier), ("warp-barrier", Effect::WarpBarrier),
    ("select-device", Effect::SelectDevice), ("locate", Effect::Locate),
    ("thread-number", Effect::ThreadNumber), ("team-size", Effect::TeamSize),
    ("team-number", Effect::TeamNumber), ("team-count", Effect::TeamCount),
    ("lock", Effect::Lock), ("unlock", Effect::Unlock),
    ("fence", Effect::Fence), ("attach", Effect::Map(MapAction::Attach)),
    ("detach", Effect::Map(MapAction::Detach)),
    ("copyin", Effect::Map(MapAction::hold(Copies::Once, Copies::Never))),
    ("create", Effect::Map(MapAction::hold(Copies::Never, Copies::Never))),
];
