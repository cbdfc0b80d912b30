//! Python's values, operators and built-in functions, as far as templates commonly use them.

use std::fmt;
use std::rc::Rc;

/// No value grows past this many items or bytes.
pub const LARGEST: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum PythonValue {
    None,
    Bool(bool),
    Int(i64),
    Text(Rc<str>),
    /// Also a tuple.
    List(Rc<[PythonValue]>),
    Dict(Rc<[(PythonValue, PythonValue)]>),
}

impl PythonValue {
    pub fn text(text: impl AsRef<str>) -> Self {
        PythonValue::Text(text.as_ref().into())
    }

    fn list(items: impl IntoIterator<Item = PythonValue>) -> Self {
        PythonValue::List(items.into_iter().collect())
    }

    pub fn is_true(&self) -> bool {
        match self {
            PythonValue::None => false,
            PythonValue::Bool(truth) => *truth,
            PythonValue::Int(number) => *number != 0,
            PythonValue::Text(text) => !text.is_empty(),
            PythonValue::List(items) => !items.is_empty(),
            PythonValue::Dict(pairs) => !pairs.is_empty(),
        }
    }

    pub fn items(&self) -> Option<Rc<[PythonValue]>> {
        match self {
            PythonValue::List(items) => Some(items.clone()),
            PythonValue::Dict(pairs) => Some(pairs.iter().map(|pair| pair.0.clone()).collect()),
            PythonValue::Text(text) => {
                Some(text.chars().map(|c| PythonValue::text(c.to_string())).collect())
            }
            _ => None,
        }
    }

    /// Its bytes and items. Each level of nesting doubles this, so that it bounds the depth too.
    pub fn size(&self) -> usize {
        match self {
            PythonValue::Text(text) => 1 + text.len(),
            PythonValue::List(items) => 1 + 2 * items.iter().map(PythonValue::size).sum::<usize>(),
            PythonValue::Dict(pairs) => {
                1 + 2 * pairs.iter().map(|p| p.0.size() + p.1.size()).sum::<usize>()
            }
            _ => 1,
        }
    }

    fn quoted(&self) -> String {
        if let PythonValue::Text(text) = self { format!("'{text}'") } else { self.to_string() }
    }
}

impl fmt::Display for PythonValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            PythonValue::None => Ok(()),
            PythonValue::Bool(truth) => f.write_str(if *truth { "True" } else { "False" }),
            PythonValue::Int(number) => number.fmt(f),
            PythonValue::Text(text) => f.write_str(text),
            PythonValue::List(items) => {
                write!(f, "[{}]", join(items.iter().map(PythonValue::quoted), ", "))
            }
            PythonValue::Dict(pairs) => {
                let pairs = pairs.iter().map(|p| format!("{}: {}", p.0.quoted(), p.1.quoted()));
                write!(f, "{{{}}}", join(pairs, ", "))
            }
        }
    }
}

fn join(parts: impl Iterator<Item = String>, between: &str) -> String {
    parts.collect::<Vec<_>>().join(between)
}

pub fn binary(operator: &str, left: &PythonValue, right: &PythonValue) -> Option<PythonValue> {
    use PythonValue::{Bool, Dict, Int, List, Text};
    let times = |size: usize, count: i64| {
        usize::try_from(count.max(0)).ok().filter(|count| count.saturating_mul(size + 1) <= LARGEST)
    };
    Some(match (operator, left, right) {
        ("==" | "is", ..) => Bool(left == right),
        ("!=" | "is not", ..) => Bool(left != right),
        ("<", ..) => Bool(left < right),
        ("<=", ..) => Bool(left <= right),
        (">", ..) => Bool(left > right),
        (">=", ..) => Bool(left >= right),
        ("not in", ..) => Bool(!binary("in", left, right)?.is_true()),
        ("in", Text(part), Text(whole)) => Bool(whole.contains(&**part)),
        ("in", ..) => Bool(right.items()?.contains(left)),
        ("+", Int(a), Int(b)) => Int(a.checked_add(*b)?),
        ("+", Text(a), Text(b)) => PythonValue::text(format!("{a}{b}")),
        ("+", List(a), List(b)) => PythonValue::list(a.iter().chain(b.iter()).cloned()),
        ("-", Int(a), Int(b)) => Int(a.checked_sub(*b)?),
        ("*", Int(a), Int(b)) => Int(a.checked_mul(*b)?),
        ("*", Text(text), Int(count)) => PythonValue::text(text.repeat(times(text.len(), *count)?)),
        ("*", List(items), Int(count)) => {
            PythonValue::list((0..times(left.size(), *count)?).flat_map(|_| items.iter().cloned()))
        }
        ("//", Int(a), Int(b)) => Int(a.checked_div_euclid(*b)?),
        ("%", Int(a), Int(b)) => Int(a.checked_rem_euclid(*b)?),
        ("[", Dict(pairs), key) => pairs.iter().find(|pair| pair.0 == *key)?.1.clone(),
        ("[", _, Int(at)) => {
            let items = left.items()?;
            items.get(position(*at, items.len()))?.clone()
        }
        _ => return None,
    })
}

/// A negative subscript counts from the end.
fn position(at: i64, length: usize) -> usize {
    let distance = at.unsigned_abs() as usize;
    if at < 0 { length.saturating_sub(distance) } else { distance }
}

pub fn slice(whole: &PythonValue, from: &PythonValue, to: &PythonValue) -> Option<PythonValue> {
    let items = whole.items()?;
    let bound = |bound: &PythonValue, open| match bound {
        PythonValue::Int(at) => position(*at, items.len()).min(items.len()),
        _ => open,
    };
    let part = items.get(bound(from, 0)..bound(to, items.len())).unwrap_or_default().iter();
    Some(match whole {
        PythonValue::Text(_) => PythonValue::text(join(part.map(PythonValue::to_string), "")),
        _ => PythonValue::list(part.cloned()),
    })
}

pub fn function(name: &str, arguments: &[PythonValue]) -> Option<PythonValue> {
    use PythonValue::{Bool, Dict, Int, Text};
    let range = |from: i64, to: i64| PythonValue::list((from..to).take(LARGEST).map(Int));
    let pair = |a: PythonValue, b: &PythonValue| PythonValue::list([a, b.clone()]);
    Some(match (name, arguments) {
        ("not", [value]) => Bool(!value.is_true()),
        ("bool", [value]) => Bool(value.is_true()),
        ("str", [value]) => PythonValue::text(value.to_string()),
        ("int", [value]) => Int(value.to_string().trim().parse().ok()?),
        ("len", [value]) => Int(value.items()?.len() as i64),
        ("list" | "tuple" | ".keys", [value]) => PythonValue::List(value.items()?),
        ("any", [value]) => Bool(value.items()?.iter().any(PythonValue::is_true)),
        ("all", [value]) => Bool(value.items()?.iter().all(PythonValue::is_true)),
        ("min", [Int(a), Int(b)]) => Int(*a.min(b)),
        ("max", [Int(a), Int(b)]) => Int(*a.max(b)),
        ("range", [Int(to)]) => range(0, *to),
        ("range", [Int(from), Int(to)]) => range(*from, *to),
        ("enumerate", [value]) => {
            PythonValue::list((0..).zip(&*value.items()?).map(|(at, it)| pair(Int(at), it)))
        }
        ("zip", [a, b]) => {
            PythonValue::list(a.items()?.iter().zip(&*b.items()?).map(|(a, b)| pair(a.clone(), b)))
        }
        (".items", [Dict(pairs)]) => {
            PythonValue::list(pairs.iter().map(|it| pair(it.0.clone(), &it.1)))
        }
        (".values", [Dict(pairs)]) => PythonValue::list(pairs.iter().map(|it| it.1.clone())),
        (".get", [table, key, default @ ..]) => {
            binary("[", table, key).or(default.first().cloned()).unwrap_or(PythonValue::None)
        }
        (_, [Text(text), rest @ ..]) => text_method(name, text, rest)?,
        _ => return None,
    })
}

fn text_method(name: &str, text: &str, arguments: &[PythonValue]) -> Option<PythonValue> {
    use PythonValue::{Bool, Text};
    let fits = |count: usize, size: usize| count.saturating_mul(size) <= LARGEST;
    Some(match (name, arguments) {
        (".upper", []) => PythonValue::text(text.to_uppercase()),
        (".lower", []) => PythonValue::text(text.to_lowercase()),
        (".strip", []) => PythonValue::text(text.trim()),
        (".strip", [Text(set)]) => PythonValue::text(text.trim_matches(|c| set.contains(c))),
        (".lstrip", [Text(set)]) => PythonValue::text(text.trim_start_matches(|c| set.contains(c))),
        (".rstrip", [Text(set)]) => PythonValue::text(text.trim_end_matches(|c| set.contains(c))),
        (".startswith", [Text(part)]) => Bool(text.starts_with(&**part)),
        (".endswith", [Text(part)]) => Bool(text.ends_with(&**part)),
        (".find", [Text(part)]) => character_at(text, text.find(&**part)),
        (".rfind", [Text(part)]) => character_at(text, text.rfind(&**part)),
        (".index", [Text(part)]) => character_at(text, Some(text.find(&**part)?)),
        (".rindex", [Text(part)]) => character_at(text, Some(text.rfind(&**part)?)),
        (".split", []) => PythonValue::list(text.split_whitespace().map(PythonValue::text)),
        (".split", [Text(between)]) => {
            PythonValue::list(text.split(&**between).map(PythonValue::text))
        }
        (".replace", [Text(old), Text(new)]) if fits(text.matches(&**old).count(), new.len()) => {
            PythonValue::text(text.replace(&**old, new))
        }
        (".join", [parts]) if fits(parts.items()?.len(), text.len()) => {
            PythonValue::text(join(parts.items()?.iter().map(PythonValue::to_string), text))
        }
        (".format", values) => {
            let mut values = values.iter().map(PythonValue::to_string);
            let parts =
                text.split("{}").map(|part| part.to_owned() + &values.next().unwrap_or_default());
            PythonValue::text(join(parts, ""))
        }
        _ => return None,
    })
}

/// Python counts characters, and gives -1 for what it does not find.
fn character_at(text: &str, byte: Option<usize>) -> PythonValue {
    PythonValue::Int(byte.map_or(-1, |at| text[..at].chars().count() as i64))
}
