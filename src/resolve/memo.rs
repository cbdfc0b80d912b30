//! A cache that computes each value once, for any number of threads, and never deadlocks.

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, ThreadId};

use rustc_hash::FxHashMap;

/// What each blocked thread waits for, over all caches.
static WAITING: Mutex<Vec<Wait>> = Mutex::new(Vec::new());

struct Wait {
    waiter: ThreadId,
    owner: ThreadId,
    /// The slot's address.
    slot: usize,
}

/// Values by key. `V` should be cheap to clone, and computing one must not use rayon.
pub struct Memo<K, V> {
    slots: Mutex<FxHashMap<K, Arc<MemoSlot<V>>>>,
}

struct MemoSlot<V> {
    owner: ThreadId,
    /// `None` if the computation panicked.
    value: OnceLock<Option<V>>,
}

/// Releases the waiting threads even if the computation panics.
struct Release<'a, V>(&'a MemoSlot<V>);

impl<V> Drop for Release<'_, V> {
    fn drop(&mut self) {
        self.0.value.get_or_init(|| None);
        // The owner ends the waits: one left to a thread that has yet to wake would look like a cycle.
        lock(&WAITING).retain(|wait| wait.slot != std::ptr::from_ref(self.0).addr());
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self { slots: Mutex::default() }
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    /// The value for `key`, or `None` if computing it needs the value itself, or has panicked.
    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> Option<V> {
        let mut is_new = false;
        let slot = lock(&self.slots)
            .entry(key)
            .or_insert_with(|| {
                is_new = true;
                Arc::new(MemoSlot { owner: thread::current().id(), value: OnceLock::new() })
            })
            .clone();
        if is_new {
            let _release = Release(&slot);
            let value = compute();
            return slot.value.get_or_init(|| Some(value)).clone();
        }
        slot.value.get().or_else(|| slot.wait())?.clone()
    }

    /// The value for `key`, if some thread has begun to compute it.
    pub fn known(&self, key: &K) -> Option<V> {
        let slot = lock(&self.slots).get(key)?.clone();
        slot.value.get().or_else(|| slot.wait())?.clone()
    }
}

impl<V> MemoSlot<V> {
    /// Blocks until the owner is done, unless the owner is waiting for this thread.
    fn wait(&self) -> Option<&Option<V>> {
        let me = thread::current().id();
        {
            let mut waiting = lock(&WAITING);
            let awaited = |thread: &ThreadId| {
                waiting.iter().find(|wait| wait.waiter == *thread).map(|wait| wait.owner)
            };
            let is_cycle =
                std::iter::successors(Some(self.owner), awaited).any(|thread| thread == me);
            if is_cycle || self.value.get().is_some() {
                return self.value.get();
            }
            waiting.push(Wait {
                waiter: me,
                owner: self.owner,
                slot: std::ptr::from_ref(self).addr(),
            });
        }
        Some(self.value.wait())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn a_wait_that_has_ended_is_no_cycle() {
        for _ in 0..300 {
            let (memo, both_started) = (Memo::default(), Barrier::new(2));
            thread::scope(|scope| {
                scope.spawn(|| {
                    memo.get("outer", || {
                        both_started.wait();
                        memo.get("inner", || 0).unwrap_or(0) + 1
                    })
                });
                memo.get("inner", || {
                    both_started.wait();
                    thread::sleep(std::time::Duration::from_micros(200));
                    1
                });
                assert_eq!(memo.get("outer", || 0), Some(2));
            });
        }
    }

    #[test]
    fn a_value_that_needs_itself_is_refused() {
        let memo = Memo::default();
        assert_eq!(memo.get(0, || memo.get(0, || true).is_none()), Some(true));
    }
}
