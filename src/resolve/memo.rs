//! A cache that computes each value once, for any number of threads, and never deadlocks.

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, ThreadId};

use rustc_hash::FxHashMap;

/// Which thread each blocked thread waits for, over all caches.
static WAITING: Mutex<Vec<(ThreadId, ThreadId)>> = Mutex::new(Vec::new());

/// Values by key. `V` should be cheap to clone, and computing one must not use rayon.
pub struct Memo<K, V> {
    slots: Mutex<FxHashMap<K, Arc<Slot<V>>>>,
}

struct Slot<V> {
    owner: ThreadId,
    /// `None` if the computation panicked.
    value: OnceLock<Option<V>>,
}

/// Releases the waiting threads even if the computation panics.
struct Release<'a, V>(&'a Slot<V>);

impl<V> Drop for Release<'_, V> {
    fn drop(&mut self) {
        self.0.value.get_or_init(|| None);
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
                Arc::new(Slot { owner: thread::current().id(), value: OnceLock::new() })
            })
            .clone();
        if is_new {
            let _release = Release(&slot);
            let value = compute();
            return slot.value.get_or_init(|| Some(value)).clone();
        }
        slot.value.get().or_else(|| slot.wait())?.clone()
    }
}

impl<V> Slot<V> {
    /// Blocks until the owner is done, unless the owner is waiting for this thread.
    fn wait(&self) -> Option<&Option<V>> {
        let me = thread::current().id();
        {
            let mut waiting = lock(&WAITING);
            let awaited = |thread: &ThreadId| {
                waiting.iter().find(|(waiter, _)| waiter == thread).map(|&(_, owner)| owner)
            };
            if std::iter::successors(Some(self.owner), awaited).any(|thread| thread == me) {
                return self.value.get();
            }
            waiting.push((me, self.owner));
        }
        let value = self.value.wait();
        lock(&WAITING).retain(|&(waiter, _)| waiter != me);
        Some(value)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
