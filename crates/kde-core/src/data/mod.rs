//! The checked sample and table, and what every task needs to know of a table before it sums any
//! kernel.

mod bootstrap;
mod groups;
mod impute;
mod order;
mod outliers;
mod profile;
mod repeats;
mod sample;
pub(crate) mod spread;
pub(crate) mod subsample;
mod table;
pub(crate) mod ties;

pub use impute::Filled;
pub use profile::ColumnProfile;
pub(crate) use repeats::are_copies;
pub use repeats::{EqualRows, Multiplicity, equal_rows};
pub use sample::Sample;
pub use spread::{difference, median, winsorised_residuals};
pub use subsample::{Subsample, internal_rng};
pub use table::{Pattern, Table, by_pattern, fullest_rows, patterns, with_gaps};
pub use ties::Ties;

/// What is added to a round threshold so that no tie falls exactly on it.
///
/// Counts and rounded data often give a ratio such as 1/4 or 2/5 exactly. Floating-point error
/// would then decide on which side of a round threshold it lies, and a change of units could change
/// the bandwidth. Any small multiple of this margin prevents that, and has no statistical meaning.
pub(crate) const TIE_MARGIN: f64 = 1e-4;
