//! The marginal density of one or two of an estimate's columns.

use anyhow::Result;
use kde_core::{Kde, Kernel};

use crate::plot::figure::Point;
use crate::plot::trace;
use crate::plot::view::{Column, Drawn};

/// The marginal of these columns. It is exact for the Gaussian and Cauchy kernels. Any other kernel
/// is fitted to the projected rows, with the same standard deviation.
pub(super) fn marginal(kde: &Kde, columns: &[usize]) -> Result<Kde> {
    Ok(kde.projection(columns, usize::MAX)?)
}

/// The curve of one column's [`marginal`].
pub(super) fn curve(kde: &Kde, x: &Column, rows: &Drawn) -> Result<Vec<Point>> {
    let places = trace::abscissas(x, rows);
    Ok(trace::curve(&places, marginal(kde, &[x.index])?.density(&places[..])?))
}

/// What a caption calls the marginals of these estimates.
pub(super) fn name<'a>(estimates: impl IntoIterator<Item = &'a Kde>) -> &'static str {
    if estimates.into_iter().all(has_marginals) {
        "marginal density"
    } else {
        "density of the projected rows"
    }
}

fn has_marginals(kde: &Kde) -> bool {
    matches!(kde.kernel().kernel(), Kernel::Gaussian)
}
