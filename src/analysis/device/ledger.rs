//! Which threads of a block have touched each element since the last barrier.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::trace::WARP;

const MOST_READERS: usize = 6;
const MOST_TRIED: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cell {
    /// The object; all dynamic shared arrays are one, which has no number.
    pub storage: Option<usize>,
    /// In bytes, unless data choose the element.
    pub offset: Option<i64>,
}

#[derive(Clone, Copy)]
pub struct ThreadAccess {
    pub access: usize,
    pub thread: usize,
    /// Counts the accesses that the block has run.
    pub moment: usize,
    pub sure: bool,
    /// For a plain store, a number that equal values share.
    pub stored: Option<i64>,
    pub is_atomic: bool,
    /// How many warp barriers the thread's warp had passed.
    pub meetings: usize,
}

#[derive(Default)]
struct History {
    /// The threads that made the latest write.
    writers: SmallVec<[ThreadAccess; 1]>,
    /// A few, from different warps where possible.
    readers: SmallVec<[ThreadAccess; 1]>,
}

#[derive(Default)]
pub struct Ledger {
    /// Each cell's place among the histories, which are too large for a table that grows and is cleared.
    cells: FxHashMap<Cell, usize>,
    histories: Vec<History>,
    /// Some cell has no offset.
    has_wild: bool,
    meetings: [usize; WARP as usize],
}

pub fn warp_of(thread: usize) -> usize {
    thread / WARP as usize
}

impl ThreadAccess {
    fn is_unordered_with(&self, later: &ThreadAccess) -> bool {
        let met = warp_of(self.thread) == warp_of(later.thread) && self.meetings != later.meetings;
        let harmless = match (self.stored, later.stored) {
            (Some(old), Some(new)) => old == new,
            // `if (x > *best) atomicMax(best, x)` is a common shortcut, and its plain read is no race.
            (None, None) => !self.is_atomic || later.is_atomic,
            _ => false,
        };
        self.thread != later.thread && !met && !harmless && (self.sure || later.sure)
    }
}

impl Ledger {
    pub fn clear(&mut self) {
        self.cells.clear();
        self.histories.clear();
        self.has_wild = false;
    }

    pub fn meet(&mut self, warp: usize) {
        self.meetings[warp] += 1;
    }

    pub fn meetings(&self, warp: usize) -> usize {
        self.meetings[warp]
    }

    /// An earlier touch that nothing orders before this one, from another warp if there is one.
    pub fn conflict(&self, cell: Cell, touch: &ThreadAccess) -> Option<ThreadAccess> {
        let in_cell = |offset: Option<i64>| {
            let history = &self.histories[*self.cells.get(&Cell { offset, ..cell })?];
            // A thread that stored the value itself does not wait for the others that did.
            let own =
                history.writers.iter().any(|w| w.thread == touch.thread && w.stored.is_some());
            let all = history.writers.iter().filter(|_| !own).chain(&history.readers);
            let clashing = all.filter(|earlier| earlier.is_unordered_with(touch));
            clashing.max_by_key(|earlier| warp_of(earlier.thread) != warp_of(touch.thread)).copied()
        };
        match cell.offset {
            Some(_) => in_cell(cell.offset).or_else(|| self.has_wild.then(|| in_cell(None))?),
            // Any element will do, so the first thread of each warp looks at those that were touched.
            None if touch.thread.is_multiple_of(WARP as usize) => {
                let touched = self.cells.keys().filter(|it| it.storage == cell.storage);
                touched.filter_map(|it| it.offset).take(MOST_TRIED).find_map(|at| in_cell(Some(at)))
            }
            None => None,
        }
    }

    /// Says whether another thread has just stored there through the same statement.
    pub fn remember(&mut self, cell: Cell, touch: ThreadAccess) -> bool {
        self.has_wild |= cell.offset.is_none();
        let at = *self.cells.entry(cell).or_insert_with(|| {
            self.histories.push(History::default());
            self.histories.len() - 1
        });
        let History { writers, readers } = &mut self.histories[at];
        let in_same_warp = |other: &ThreadAccess| warp_of(other.thread) == warp_of(touch.thread);
        if touch.stored.is_none() && !touch.is_atomic {
            let mut peers =
                readers.iter().filter(|r| in_same_warp(r) && r.meetings == touch.meetings);
            if peers.next().is_none_or(|peer| peer.thread != touch.thread && peers.next().is_none())
            {
                readers.drain(..readers.len().saturating_sub(MOST_READERS));
                readers.push(touch);
            }
            return false;
        }
        if writers.first().is_some_and(|first| first.moment != touch.moment) {
            writers.clear();
        }
        let is_store = touch.stored.is_some() && cell.offset.is_some();
        let differs = |other: &ThreadAccess| other.sure && other.stored != touch.stored;
        let repeats = is_store && touch.sure && writers.last().is_some_and(differs);
        if is_store || !writers.last().is_some_and(in_same_warp) {
            writers.push(touch);
        }
        repeats
    }
}
