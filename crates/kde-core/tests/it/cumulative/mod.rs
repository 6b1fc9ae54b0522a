//! CDFs, survival functions, interval probabilities and quantiles.

mod cases;
mod laws;
mod oracle;

use kde_core::{Kernel, Profile};

/// The built-in kernels, and custom ones with a tail and with a kink.
fn kernels() -> Vec<Kernel> {
    let custom = [
        Profile::unbounded_log("matern", |r| r.ln_1p() - r),
        Profile::compact("trapezium", |r| (3.0 - 3.0 * r).min(1.0)),
    ];
    Kernel::BUILT_IN.into_iter().chain(custom.map(Kernel::from)).collect()
}

/// Whether a kernel is allowed a period, or two bounds.
fn can_be_enclosed(kernel: &Kernel) -> bool {
    kernel.is_compact() || matches!(kernel, Kernel::Gaussian | Kernel::Exponential)
}
