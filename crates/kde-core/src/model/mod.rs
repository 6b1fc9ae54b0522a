//! [`Kde`], [`TableKde`] and [`Mixture`]: their settings, their fits, their densities and their
//! saved forms.

mod builder;
mod condense;
mod grid;
mod kde;
mod leave_one_out;
mod mixture;
mod neighbours;
mod projection;
mod recentred;
#[cfg(feature = "serde")]
mod record;
mod settings;
mod table;

pub use builder::KdeBuilder;
pub use condense::Condenser;
pub use kde::Kde;
pub use mixture::{Mixture, Term};
pub use neighbours::RowIndex;
pub(crate) use projection::selected;
pub use settings::Settings;
pub use table::TableKde;
pub(crate) use table::{no_numbers, with_more_columns};
