//! One picture for each command.

mod bandwidth;
mod classes;
mod clusters;
mod density;
mod groups;
mod marginal;
mod novelty;
mod tree;

pub(crate) use bandwidth::bandwidth;
pub(crate) use classes::classes;
pub(crate) use clusters::clusters;
pub(crate) use density::{density, sample};
pub(crate) use groups::groups;
pub(crate) use novelty::{Scored, novelty};

use super::figure::{Key, Swatch, Symbol};
use super::palette;

/// How strong the tint is of a region that has dots on it.
const REGION_TINT: f64 = 0.2;

/// A row of a class or a cluster, paler if queries are drawn over it.
fn row_symbol(group: Option<usize>, has_queries: bool) -> Symbol {
    Symbol { opacity: if has_queries { 0.4 } else { 1.0 }, ..palette::symbol(group) }
}

/// The legend's line for the queries. Its symbol is hollow, since their colours vary.
fn query_key(text: &str) -> Key {
    Swatch::Dot(Symbol { colour: palette::PAPER, ..query_symbol(Some(0)) }).named(text)
}

/// A query, in the colour and the shape of its class or cluster.
fn query_symbol(group: Option<usize>) -> Symbol {
    Symbol { radius: 4.2, is_edged: true, ..palette::symbol(group) }
}
