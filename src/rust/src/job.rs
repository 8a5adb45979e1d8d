//! Runs work on a private thread pool while R's thread watches for an interrupt.

use crate::read::Fields;
use extendr_api::prelude::*;
use latentmix_core::monitor::Monitor;
use rayon::ThreadPool;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const EAGER_WAIT: Duration = Duration::from_millis(1);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Request(String),
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error(transparent)]
    Collapse(#[from] latentmix_core::component::Collapse),
    #[error(transparent)]
    Structure(#[from] latentmix_core::component::gaussian::UnknownStructure),
}

impl Failure {
    pub fn unknown_task(task: &str) -> Self {
        Self::Request(format!("unknown task `{task}`"))
    }
}

pub type Outcome<T = Robj> = std::result::Result<T, Failure>;

/// Returns errors and panics as values. extendr would pass their text to R as a format string.
pub fn guarded(work: impl FnOnce() -> Outcome) -> Robj {
    let message = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return list!(value = value).into(),
        Ok(Err(Failure::Interrupted)) => return list!(error = "interrupted").into(),
        Ok(Err(Failure::Collapse(_))) => return list!(error = "collapse").into(),
        Ok(Err(failure)) => failure.to_string(),
        Err(panic) => match panic.downcast::<String>() {
            Ok(text) => *text,
            Err(panic) => panic.downcast_ref::<&str>().unwrap_or(&"panic").to_string(),
        },
    };
    list!(error = "engine", message = message.replace('\0', "")).into()
}

/// Pools are kept by process, because one inherited through `fork` has no threads. Only R's
/// thread comes here, so a fork cannot find the lock held.
fn pool(threads: usize) -> Outcome<&'static ThreadPool> {
    static POOLS: Mutex<Vec<((u32, usize), &ThreadPool)>> = Mutex::new(Vec::new());
    let (key, mut pools) =
        ((std::process::id(), threads), POOLS.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some((_, pool)) = pools.iter().find(|(known, _)| *known == key) {
        return Ok(pool);
    }
    let pool = Box::leak(Box::new(rayon::ThreadPoolBuilder::new().num_threads(threads).build()?));
    pools.push((key, pool));
    Ok(pool)
}

pub struct Job {
    /// 0 stands for all the cores that this process may use.
    threads: usize,
    poll: Robj,
}

impl Job {
    pub fn new(request: &Fields, poll: Robj) -> Outcome<Self> {
        Ok(Self { threads: request.count("threads")?, poll })
    }

    pub fn run<T: Send>(&self, work: impl FnOnce(&Monitor) -> Outcome<T> + Send) -> Outcome<T> {
        let pool = pool(self.threads)?;
        let monitor = &Monitor::default();
        let (sender, receiver) = mpsc::channel();
        let result = pool.in_place_scope(|scope| {
            // A panic drops the sender, and the scope then resumes it on this thread.
            scope.spawn(move |_| drop(sender.send(work(monitor))));
            // Waking a sleeping thread takes longer than many small jobs do.
            let began = Instant::now();
            while began.elapsed() < EAGER_WAIT {
                match receiver.try_recv() {
                    Ok(result) => return Some(result),
                    Err(_) => std::thread::yield_now(),
                }
            }
            loop {
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) if self.may_go_on(monitor) => {}
                    Err(RecvTimeoutError::Timeout) => {
                        monitor.cancel();
                        break None;
                    }
                    finished => break finished.ok(),
                }
            }
        });
        result.unwrap_or(Err(Failure::Interrupted))
    }

    /// extendr evaluates the call at R's top level, so no jump can cross Rust frames.
    fn may_go_on(&self, monitor: &Monitor) -> bool {
        let (done, planned) = monitor.progress();
        let answer = self.poll.call(pairlist!(done as f64, planned as f64));
        answer.is_ok_and(|answer| answer.as_bool() == Some(true))
    }
}
