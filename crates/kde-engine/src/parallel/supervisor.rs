//! Work that runs on a given pool, and can be stopped.
//!
//! Each piece of work first checks whether its run was stopped, and if so unwinds. No other code
//! knows of this: it is enough that nothing half built is ever shared.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon::ThreadPool;

/// The time between two calls of `should_stop`: less than a person notices.
const PERIOD: Duration = Duration::from_millis(50);

thread_local! {
    static CURRENT: RefCell<Supervision> = const { RefCell::new(Supervision(None)) };
}

/// Runs calls into this crate, and those built on it, so that they can be stopped midway.
///
/// Stopping unwinds, so it needs the default `panic = "unwind"`. Models stay usable afterwards.
///
/// ```
/// use kde_engine::parallel::{self, Supervisor};
///
/// let pool = rayon::ThreadPoolBuilder::new().build()?;
/// let supervisor = Supervisor::new(pool.into(), || true);
/// assert!(supervisor.run(|| loop { parallel::check_stop() }).is_none());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Supervisor {
    pool: Arc<ThreadPool>,
    should_stop: fn() -> bool,
}

/// One call of [`Supervisor::run`].
struct SupervisedCall {
    supervisor: Supervisor,
    is_stopped: AtomicBool,
    last_asked: Mutex<Option<Instant>>,
}

/// What stopped work unwinds with.
struct Stopped;

/// The run that a piece of work belongs to, if any.
#[derive(Clone)]
pub(super) struct Supervision(Option<Arc<SupervisedCall>>);

impl Supervisor {
    /// Parallel work goes to `pool`. `should_stop` is asked about 20 times a second, on the thread
    /// that called [`run`](Self::run), which must not be one of the pool's.
    pub fn new(pool: Arc<ThreadPool>, should_stop: fn() -> bool) -> Self {
        Self { pool, should_stop }
    }

    /// Runs `work` on this thread. Returns `None` if it was stopped, once every part of it has
    /// ended.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let (is_stopped, last_asked) = Default::default();
        let run = Arc::new(SupervisedCall { supervisor: self.clone(), is_stopped, last_asked });
        let _outer = Restore(CURRENT.replace(Supervision(Some(Arc::clone(&run)))));
        match catch_unwind(AssertUnwindSafe(work)) {
            Ok(value) => (!run.is_stopped.load(Ordering::Relaxed)).then_some(value),
            Err(payload) if payload.is::<Stopped>() => None,
            Err(payload) => resume_unwind(payload),
        }
    }
}

impl SupervisedCall {
    fn is_on_the_pool(&self) -> bool {
        self.supervisor.pool.current_thread_index().is_some()
    }

    fn ask_if_due(&self) {
        let mut last_asked = self.last_asked.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        if now - *last_asked.get_or_insert(now) >= PERIOD {
            *last_asked = Some(now);
            if !self.is_stopped.load(Ordering::Relaxed) && (self.supervisor.should_stop)() {
                self.is_stopped.store(true, Ordering::Relaxed);
            }
        }
    }
}

impl Supervision {
    pub(super) fn current() -> Self {
        CURRENT.with_borrow(Self::clone)
    }

    /// The number of threads that parallel work goes to.
    pub(super) fn threads(&self) -> usize {
        let of_run = |run: &Arc<SupervisedCall>| run.supervisor.pool.current_num_threads();
        self.0.as_ref().map_or_else(rayon::current_num_threads, of_run)
    }

    /// Unwinds if the run was stopped.
    pub(super) fn check(&self) {
        let Some(run) = &self.0 else { return };
        if !run.is_on_the_pool() {
            run.ask_if_due();
        }
        if run.is_stopped.load(Ordering::Relaxed) {
            resume_unwind(Box::new(Stopped));
        }
    }

    /// Runs a piece as part of this run. A waiting thread may take up pieces of any other.
    pub(super) fn piece<T>(&self, work: impl FnOnce() -> T) -> T {
        self.check();
        let _outer = Restore(CURRENT.replace(self.clone()));
        work()
    }

    /// Runs `work`, which calls rayon, on the run's pool, and meanwhile asks whether to stop.
    pub(super) fn on_pool<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let Some(run) = self.0.as_ref().filter(|run| !run.is_on_the_pool()) else { return work() };
        self.check();
        let (sender, receiver) = sync_channel(1);
        let received = run.supervisor.pool.in_place_scope(|scope| {
            scope.spawn(move |_| _ = sender.send(work()));
            loop {
                match receiver.recv_timeout(PERIOD) {
                    Err(RecvTimeoutError::Timeout) => run.ask_if_due(),
                    received => return received,
                }
            }
        });
        received.expect("the scope unwinds if its work did")
    }
}

/// Puts back the thread's supervision, however its work ends.
struct Restore(Supervision);

impl Drop for Restore {
    fn drop(&mut self) {
        CURRENT.set(Supervision(self.0.0.take()));
    }
}
