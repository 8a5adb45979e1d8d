//! Progress and cancellation, shared between the workers and the thread that watches them.

use crate::component::Collapse;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// Once cancelled, all work returns promptly and its results are meaningless.
#[derive(Default)]
pub struct Monitor {
    cancelled: Arc<AtomicBool>,
    done: AtomicUsize,
    planned: AtomicUsize,
}

impl Monitor {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// Ends cancelled work before a long step that cannot be broken off. Nobody reads the reason.
    pub fn check(&self) -> Result<(), Collapse> {
        if self.is_cancelled() { Err(Collapse::Empty) } else { Ok(()) }
    }

    /// For nested work: it is cancelled with this monitor, but its steps are not counted here.
    pub fn without_progress(&self) -> Self {
        Self { cancelled: Arc::clone(&self.cancelled), ..Self::default() }
    }

    pub fn plan(&self, steps: usize) {
        self.planned.fetch_add(steps, Relaxed);
    }

    pub fn advance(&self, steps: usize) {
        self.done.fetch_add(steps, Relaxed);
    }

    /// Steps done and steps planned so far.
    pub fn progress(&self) -> (usize, usize) {
        (self.done.load(Relaxed), self.planned.load(Relaxed))
    }
}
