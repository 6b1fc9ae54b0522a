//! The progress bar. It shows only on a terminal, and only once the work has proved long.

use std::io::{self, IsTerminal};
use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// A command that ends sooner than this seems immediate.
const DELAY: Duration = Duration::from_millis(500);

const TICK: Duration = Duration::from_millis(100);

static BAR: LazyLock<ProgressBar> = LazyLock::new(|| {
    let bar = ProgressBar::hidden();
    if io::stderr().is_terminal() {
        let shown = bar.clone();
        thread::spawn(move || {
            thread::sleep(DELAY);
            shown.set_draw_target(ProgressDrawTarget::stderr());
            shown.enable_steady_tick(TICK);
        });
    }
    bar
});

/// Starts a stage of the work, which takes `total` steps if that is known.
pub(crate) fn begin(stage: &'static str, total: Option<u64>) {
    let template = match total {
        Some(_) => "{spinner} {msg} {elapsed} {wide_bar} {percent}%",
        None => "{spinner} {msg} {elapsed}",
    };
    BAR.set_style(ProgressStyle::with_template(template).expect("both templates are valid"));
    BAR.set_message(stage);
    BAR.set_length(total.unwrap_or(0));
    BAR.reset();
}

pub(crate) fn advance(steps: usize) {
    BAR.inc(steps as u64);
}

/// Takes the bar off the screen while something else is written there.
pub(crate) fn suspend<T>(write: impl FnOnce() -> T) -> T {
    BAR.suspend(write)
}

pub(crate) fn end() {
    BAR.finish_and_clear();
}
