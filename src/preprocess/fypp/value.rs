//! Python's values, operators and built-in functions, as far as templates commonly use them.

use std::fmt;
use std::rc::Rc;

/// No value grows past this many items or bytes.
pub const LARGEST: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Value {
    None,
    Bool(bool),
    Int(i64),
    Text(Rc<str>),
    /// Also a tuple.
    List(Rc<[Value]>),
    Dict(Rc<[(Value, Value)]>),
}

impl Value {
    pub fn text(text: impl AsRef<str>) -> Self {
        Value::Text(text.as_ref().into())
    }

    fn list(items: impl IntoIterator<Item = Value>) -> Self {
        Value::List(items.into_iter().collect())
    }

    pub fn is_true(&self) -> bool {
        match self {
            Value::None => false,
            Value::Bool(truth) => *truth,
            Value::Int(number) => *number != 0,
            Value::Text(text) => !text.is_empty(),
            Value::List(items) => !items.is_empty(),
            Value::Dict(pairs) => !pairs.is_empty(),
        }
    }

    pub fn items(&self) -> Option<Rc<[Value]>> {
        match self {
            Value::List(items) => Some(items.clone()),
            Value::Dict(pairs) => Some(pairs.iter().map(|pair| pair.0.clone()).collect()),
            Value::Text(text) => Some(text.chars().map(|c| Value::text(c.to_string())).collect()),
            _ => None,
        }
    }

    /// Its bytes and items. Each level of nesting doubles this, so that it bounds the depth too.
    pub fn size(&self) -> usize {
        match self {
            Value::Text(text) => 1 + text.len(),
            Value::List(items) => 1 + 2 * items.iter().map(Value::size).sum::<usize>(),
            Value::Dict(pairs) => {
                1 + 2 * pairs.iter().map(|p| p.0.size() + p.1.size()).sum::<usize>()
            }
            _ => 1,
        }
    }

    fn quoted(&self) -> String {
        if let Value::Text(text) = self { format!("'{text}'") } else { self.to_string() }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::None => Ok(()),
            Value::Bool(truth) => f.write_str(if *truth { "True" } else { "False" }),
            Value::Int(number) => number.fmt(f),
            Value::Text(text) => f.write_str(text),
            Value::List(items) => write!(f, "[{}]", join(items.iter().map(Value::quoted), ", ")),
            Value::Dict(pairs) => {
                let pairs = pairs.iter().map(|p| format!("{}: {}", p.0.quoted(), p.1.quoted()));
                write!(f, "{{{}}}", join(pairs, ", "))
            }
        }
    }
}

fn join(parts: impl Iterator<Item = String>, between: &str) -> String {
    parts.collect::<Vec<_>>().join(between)
}

pub fn binary(operator: &str, left: &Value, right: &Value) -> Option<Value> {
    use Value::{Bool, Dict, Int, List, Text};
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
        ("+", Text(a), Text(b)) => Value::text(format!("{a}{b}")),
        ("+", List(a), List(b)) => Value::list(a.iter().chain(b.iter()).cloned()),
        ("-", Int(a), Int(b)) => Int(a.checked_sub(*b)?),
        ("*", Int(a), Int(b)) => Int(a.checked_mul(*b)?),
        ("*", Text(text), Int(count)) => Value::text(text.repeat(times(text.len(), *count)?)),
        ("*", List(items), Int(count)) => {
            Value::list((0..times(left.size(), *count)?).flat_map(|_| items.iter().cloned()))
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

pub fn slice(whole: &Value, from: &Value, to: &Value) -> Option<Value> {
    let items = whole.items()?;
    let bound = |bound: &Value, open| match bound {
        Value::Int(at) => position(*at, items.len()).min(items.len()),
        _ => open,
    };
    let part = items.get(bound(from, 0)..bound(to, items.len())).unwrap_or_default().iter();
    Some(match whole {
        Value::Text(_) => Value::text(join(part.map(Value::to_string), "")),
        _ => Value::list(part.cloned()),
    })
}

pub fn function(name: &str, arguments: &[Value]) -> Option<Value> {
    use Value::{Bool, Dict, Int, Text};
    let range = |from: i64, to: i64| Value::list((from..to).take(LARGEST).map(Int));
    let pair = |a: Value, b: &Value| Value::list([a, b.clone()]);
    Some(match (name, arguments) {
        ("not", [value]) => Bool(!value.is_true()),
        ("bool", [value]) => Bool(value.is_true()),
        ("str", [value]) => Value::text(value.to_string()),
        ("int", [value]) => Int(value.to_string().trim().parse().ok()?),
        ("len", [value]) => Int(value.items()?.len() as i64),
        ("list" | "tuple" | ".keys", [value]) => Value::List(value.items()?),
        ("any", [value]) => Bool(value.items()?.iter().any(Value::is_true)),
        ("all", [value]) => Bool(value.items()?.iter().all(Value::is_true)),
        ("min", [Int(a), Int(b)]) => Int(*a.min(b)),
        ("max", [Int(a), Int(b)]) => Int(*a.max(b)),
        ("range", [Int(to)]) => range(0, *to),
        ("range", [Int(from), Int(to)]) => range(*from, *to),
        ("enumerate", [value]) => {
            Value::list((0..).zip(&*value.items()?).map(|(at, it)| pair(Int(at), it)))
        }
        ("zip", [a, b]) => {
            Value::list(a.items()?.iter().zip(&*b.items()?).map(|(a, b)| pair(a.clone(), b)))
        }
        (".items", [Dict(pairs)]) => Value::list(pairs.iter().map(|it| pair(it.0.clone(), &it.1))),
        (".values", [Dict(pairs)]) => Value::list(pairs.iter().map(|it| it.1.clone())),
        (".get", [table, key, default @ ..]) => {
            binary("[", table, key).or(default.first().cloned()).unwrap_or(Value::None)
        }
        (_, [Text(text), rest @ ..]) => text_method(name, text, rest)?,
        _ => return None,
    })
}

fn text_method(name: &str, text: &str, arguments: &[Value]) -> Option<Value> {
    use Value::{Bool, Text};
    let fits = |count: usize, size: usize| count.saturating_mul(size) <= LARGEST;
    Some(match (name, arguments) {
        (".upper", []) => Value::text(text.to_uppercase()),
        (".lower", []) => Value::text(text.to_lowercase()),
        (".strip", []) => Value::text(text.trim()),
        (".strip", [Text(set)]) => Value::text(text.trim_matches(|c| set.contains(c))),
        (".lstrip", [Text(set)]) => Value::text(text.trim_start_matches(|c| set.contains(c))),
        (".rstrip", [Text(set)]) => Value::text(text.trim_end_matches(|c| set.contains(c))),
        (".startswith", [Text(part)]) => Bool(text.starts_with(&**part)),
        (".endswith", [Text(part)]) => Bool(text.ends_with(&**part)),
        (".find", [Text(part)]) => character_at(text, text.find(&**part)),
        (".rfind", [Text(part)]) => character_at(text, text.rfind(&**part)),
        (".index", [Text(part)]) => character_at(text, Some(text.find(&**part)?)),
        (".rindex", [Text(part)]) => character_at(text, Some(text.rfind(&**part)?)),
        (".split", []) => Value::list(text.split_whitespace().map(Value::text)),
        (".split", [Text(between)]) => Value::list(text.split(&**between).map(Value::text)),
        (".replace", [Text(old), Text(new)]) if fits(text.matches(&**old).count(), new.len()) => {
            Value::text(text.replace(&**old, new))
        }
        (".join", [parts]) if fits(parts.items()?.len(), text.len()) => {
            Value::text(join(parts.items()?.iter().map(Value::to_string), text))
        }
        (".format", values) => {
            let mut values = values.iter().map(Value::to_string);
            let parts =
                text.split("{}").map(|part| part.to_owned() + &values.next().unwrap_or_default());
            Value::text(join(parts, ""))
        }
        _ => return None,
    })
}

/// Python counts characters, and gives -1 for what it does not find.
fn character_at(text: &str, byte: Option<usize>) -> Value {
    Value::Int(byte.map_or(-1, |at| text[..at].chars().count() as i64))
}
