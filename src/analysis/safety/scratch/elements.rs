//! Boxes of a variable's elements, and how a loop's trips widen them.

use crate::ir::Name;
use crate::solve::{Origin, Sym};

/// One step from the variable towards its elements.
#[derive(Clone, PartialEq)]
pub enum PathStep {
    Field(Name),
    /// Inclusive. `None` reaches the array's own bound.
    Range(Option<Sym>, Option<Sym>),
}

/// All that lies under this path.
pub type ElementPath = Vec<PathStep>;

/// The integers that some statements may change.
#[derive(Default)]
pub struct Changed {
    pub ids: Vec<u64>,
    pub all: bool,
}

impl Changed {
    pub fn contains(&self, id: &u64) -> bool {
        self.all || self.ids.contains(id)
    }
}

#[derive(Clone)]
pub struct IndexSpan {
    pub index: u64,
    pub lowest: Option<Sym>,
    pub highest: Option<Sym>,
    pub step: i64,
}

impl IndexSpan {
    /// The trips before the current one.
    pub fn earlier(&self) -> IndexSpan {
        let previous = Some(&Sym::input(self.index, Name::default(), Origin::Caller) + -self.step);
        match self.step {
            1 => IndexSpan { highest: previous, ..self.clone() },
            _ => IndexSpan { lowest: previous, ..self.clone() },
        }
    }

    /// What all the trips set, if each sets `elements` and one subscript follows the index.
    pub fn swept(&self, elements: &ElementPath) -> Option<ElementPath> {
        let (lowest, highest) = (self.lowest.as_ref()?, self.highest.as_ref()?);
        let index = Changed { ids: vec![self.index], all: false };
        let mut following = (0..elements.len()).filter(|at| mentions(&elements[*at..=*at], &index));
        let (at, None) = (following.next()?, following.next()) else { return None };
        let PathStep::Range(Some(first), last) = &elements[at] else { return None };
        let (slope, rest) = first.linear_in(self.index).filter(|_| last.as_ref() == Some(first))?;
        let mut swept = elements.clone();
        swept[at] = match slope.as_constant()? {
            1 => PathStep::Range(Some(&rest + lowest), Some(&rest + highest)),
            -1 => PathStep::Range(Some(&rest - highest), Some(&rest - lowest)),
            _ => return None,
        };
        Some(swept)
    }
}

pub fn mentions(elements: &[PathStep], changed: &Changed) -> bool {
    elements.iter().any(|part| match part {
        PathStep::Range(first, last) => [first, last]
            .into_iter()
            .flatten()
            .any(|end| end.mentions(&|it| changed.contains(&it.id))),
        PathStep::Field(_) => false,
    })
}
