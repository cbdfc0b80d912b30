//! What happens to one variable on the way to a place, in the order of the source.
//!
//! Both sides of each branch are told, one after the other. So a story is a guide for a reader, and
//! no proof: the rules decide what is a fault.

mod copies;
mod names;
mod walk;
mod way;

use std::cmp::Reverse;
use std::sync::Arc;

pub use copies::{Gap, Missing};
pub use names::{overlap, variables_at};

use crate::index::UnitId;
use crate::ir::{Name, Procedure, Space, Stmt, Storage, SymbolId, SymbolRef};
use crate::resolve::Program;
use crate::source::Span;
use names::AliasSet;
use walk::{Interest, Walker};

/// How many statements are read for one array of one loop.
const MOST_IN_TRIP: usize = 2_000;
const MOST_BEFORE_LOOP: usize = 20_000;

#[derive(Clone, Debug, PartialEq)]
pub enum StepKind {
    Declare,
    Allocate(Space),
    Free,
    Read,
    Write,
    /// It takes a reference on the device, and the first one may copy it there.
    Enter {
        copies: bool,
    },
    /// It drops one, and the last one may copy it back.
    Exit {
        copies: bool,
    },
    Send,
    Fetch,
    /// A clause needs it to be on the device.
    Require,
    Wait,
    /// It is given to a procedure whose source is not in sight.
    Pass,
    /// The next procedure on the way is called.
    Call,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub kind: StepKind,
    pub on_device: bool,
    pub span: Span,
    /// The clause, the callee, or the variable's name there.
    pub word: Name,
    pub procedure: Name,
    /// How many like it follow at once.
    pub more: usize,
    /// A test encloses it.
    pub is_conditional: bool,
    pub is_queued: bool,
    /// An `Enter` or `Exit` at the start or end of a construct.
    pub is_of_construct: bool,
    /// No clause asks for it: a region copies what it uses.
    pub is_implicit: bool,
    /// It comes later in a loop around the place, and so happens in the trips before.
    pub is_earlier_trip: bool,
    /// No call on the way leads to it.
    pub is_elsewhere: bool,
    /// An `Enter` or `Exit` that moves nothing, since another reference holds the data.
    pub is_idle: bool,
    /// An update that allows the data to be absent.
    pub if_present: bool,
    /// A library goes on with the access after its call, as for a message that does not block.
    pub is_pending: bool,
    /// An update in a branch that goes on to read the copy. It holds the names in that branch's test.
    pub serves_test: Option<Arc<[SymbolId]>>,
}

#[derive(Default)]
pub struct Story {
    pub steps: Vec<Step>,
    /// Where the steps of the place itself begin.
    pub arrival: usize,
    pub gap: Option<Gap>,
    /// What the outermost caller calls it, if that is a plain variable and no member.
    pub owners_name: Option<Name>,
    /// The walk ran out of its budget.
    pub is_cut: bool,
}

/// The story of `variable`, which `procedure` names at `place`, from the outermost caller on.
pub fn tell(
    program: &Program,
    procedure: &Arc<Procedure>,
    variable: &SymbolRef,
    place: Span,
) -> Story {
    let ways = way::leading_to(program, procedure, variable, place);
    let stories = ways.iter().map(|way| (way, along(program, way)));
    let best = stories.max_by_key(|(way, story)| relevance(program, way, story, variable));
    best.map(|it| it.1).unwrap_or_default()
}

/// A test or a wrapper may call the same code with no device in use, so the way that has most to do
/// with it is told. Of the arrays that a helper is given, the one that lacks a step is meant.
fn relevance(
    program: &Program,
    way: &[way::NamedLeg],
    story: &Story,
    variable: &SymbolRef,
) -> impl Ord + use<> {
    let has_directives =
        |it: &way::NamedLeg| program.index.unit(UnitId(it.procedure.id.unit)).accelerated;
    let before = &story.steps[..story.arrival];
    let is_mapped = before
        .iter()
        .any(|it| matches!(it.kind, StepKind::Enter { .. }) && !it.is_elsewhere && !it.is_implicit);
    let is_computed = before.iter().any(|it| it.kind == StepKind::Write && it.on_device);
    let is_telling =
        |gap: Gap| is_mapped || gap.missing == Missing::Mapping && has_directives(&way[0]);
    let is_suspect = variable.storage == Storage::Parameter && story.gap.is_some_and(is_telling);
    let ported = way.iter().filter(|it| has_directives(it)).count();
    (is_suspect, is_mapped, is_computed, ported, Reverse(way.len()))
}

fn along(program: &Program, way: &[way::NamedLeg]) -> Story {
    let mut walker = Walker::new(program);
    walker.declare(&way[0]);
    for (at, leg) in way.iter().enumerate() {
        walker.approach(leg, way.get(at + 1).map(|next| &*next.procedure));
    }
    let elsewhere = walker.elsewhere(&way[0].names);
    let Walker { mut steps, arrival, fuel, tested, .. } = walker;
    // They follow the declaration.
    steps.splice(1..1, elsewhere.iter().cloned());
    let arrival = arrival + elsewhere.len();
    let owned = &way[0].names.0[0];
    let gap = copies::follow(&mut steps, arrival, owned, &tested);
    let owners_name =
        (way.len() > 1 && owned.storage != Storage::Field).then(|| owned.name.clone());
    Story { steps, arrival, gap, owners_name, is_cut: fuel == 0 }
}

/// The steps of one trip of a host loop, if nothing that the procedure does before holds the variable on the device.
pub fn trip_of_unmapped(
    program: &Program,
    procedure: &Arc<Procedure>,
    variable: &SymbolRef,
    nest: &Stmt,
) -> Option<Vec<Step>> {
    let leg = way::NamedLeg {
        procedure: procedure.clone(),
        names: AliasSet::of(procedure, variable),
        at: nest.span,
    };
    let mut walker = Walker::new(program);
    (walker.interest, walker.fuel) = (Interest::UnlessOnHost, MOST_IN_TRIP);
    let mut trip = walker.alone(&leg, std::slice::from_ref(nest));
    if walker.fuel == 0 || !trip.iter().any(|it| matches!(it.kind, StepKind::Enter { .. })) {
        return None;
    }
    (walker.interest, walker.fuel) = (Interest::Mappings, MOST_BEFORE_LOOP);
    walker.approach(&leg, None);
    let before = &walker.steps[..walker.arrival];
    let is_free =
        copies::references(before) == 0 && before.iter().all(|it| it.kind != StepKind::Require);
    copies::follow(&mut trip, usize::MAX, variable, &[]);
    (is_free && walker.fuel > 0).then_some(trip)
}
