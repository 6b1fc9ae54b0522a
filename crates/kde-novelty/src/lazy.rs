//! A value that is computed on first use.

use std::sync::OnceLock;

/// Unlike `OnceLock::get_or_init`, this holds no lock while it computes: a pool's thread that waits
/// for its sums may take up another task that comes here, and would then wait for itself.
pub(crate) fn get_or_compute<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = compute();
        cell.get_or_init(|| value)
    })
}
