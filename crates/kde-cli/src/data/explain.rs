//! The libraries' errors in a table's terms: with lines and names in place of indices.

use anyhow::anyhow;
use kde_core::Error;

use crate::report::{list, quoted, with_column_name};
use crate::table::Sheet;

/// Rewords an error that is about this table's rows or columns. Any other is returned as it is.
pub(crate) fn explain(error: anyhow::Error, sheet: &Sheet) -> anyhow::Error {
    let reworded = density_error(&error).and_then(|cause| reword(cause, sheet));
    reworded.or_else(|| name_column(&error, sheet)).map_or(error, |message| anyhow!(message))
}

/// The message with the column's name in place of its index, if the error is about a column.
fn name_column(error: &anyhow::Error, sheet: &Sheet) -> Option<String> {
    let column = (error.downcast_ref().and_then(Error::column))
        .or_else(|| error.downcast_ref().and_then(kde_classify::Error::column))
        .or_else(|| error.downcast_ref().and_then(kde_cluster::Error::column))
        .or_else(|| error.downcast_ref().and_then(kde_novelty::Error::column))?;
    Some(with_column_name(error, column, sheet.feature_names().get(column)?))
}

/// The error of `kde_core` that this is, or that another library passed on.
fn density_error(error: &anyhow::Error) -> Option<&Error> {
    if let Some(kde_classify::Error::Density(cause)) = error.downcast_ref() {
        Some(cause)
    } else if let Some(kde_cluster::Error::Density(cause)) = error.downcast_ref() {
        Some(cause)
    } else if let Some(kde_novelty::Error::Density(cause)) = error.downcast_ref() {
        Some(cause)
    } else {
        error.downcast_ref()
    }
}

fn reword(error: &Error, sheet: &Sheet) -> Option<String> {
    let (header, roles) = (sheet.header(), sheet.roles());
    let file = header.file();
    // The error may be about a query. It is taken to be about this table if its cell has the value.
    let locate = |row: usize, column: usize, value: f64| {
        let (feature, width) = (*roles.features.get(column)?, roles.features.len());
        Some(match sheet.points().to_row_major().get(row * width + column) == Some(&value) {
            true => sheet.locate(row, feature),
            false => format!("the queries' column {}", quoted(header.name(feature))),
        })
    };
    Some(match *error {
        Error::InvalidWeight { row, value } => {
            format!("{}: the weight {value:?} is negative", sheet.locate(row, roles.weights?))
        }
        Error::InvalidFactor { row, value } => {
            format!("{}: the factor {value:?} is not positive", sheet.locate(row, roles.factors?))
        }
        Error::OutsideSupport { row, column, value, support } => {
            let place = sheet.locate(row, *roles.features.get(column)?);
            format!("{place}: {value:?} is outside the {support}")
        }
        Error::InvalidLatitude { row, column, value, .. } => format!(
            "{}: the latitude {value:?} is beyond 90: are the columns swapped? --geo takes LON,LAT, in degrees",
            locate(row, column, value)?
        ),
        Error::InvalidLongitude { row, column, value } => {
            format!("{}: the longitude {value:?} is beyond 360", locate(row, column, value)?)
        }
        Error::ZeroWeights => {
            format!("{file}, column {}: {error}", quoted(header.name(roles.weights?)))
        }
        Error::BandwidthCount { .. } => format!("{error} ({})", list(sheet.numeric_names())),
        Error::NotPlainNumbers { column } => format!(
            "column {} is categorical, but --grid, --cdf, --quantiles, --between, --modes, \
             --gradient and --mass need numbers: choose one category with --given, or leave it out",
            quoted(sheet.feature_names().get(column)?)
        ),
        Error::NoSpread | Error::NothingLeft => format!("{file}: {error}"),
        _ => return None,
    })
}
