//! The libraries' errors in a table's terms: with lines and names in place of indices.

use anyhow::anyhow;
use kde_core::Error;

use crate::report::{list, quoted};
use crate::table::Sheet;

/// Rewords an error that came of this table's rows. Any other is returned as it is.
pub(crate) fn explain(error: anyhow::Error, sheet: &Sheet) -> anyhow::Error {
    let reworded = density_error(&error).and_then(|cause| reword(cause, sheet));
    reworded.map_or(error, |message| anyhow!(message))
}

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
        Error::ZeroWeights => {
            format!("{file}, column {}: {error}", quoted(header.name(roles.weights?)))
        }
        Error::InvalidBandwidth { column, .. }
        | Error::InvalidSupport { column, .. }
        | Error::CovarianceOutOfRange { column, .. }
        | Error::RepeatedColumn { column }
        | Error::ImpossibleCondition { column, .. }
        | Error::SupportWithHeavyTails { column, .. } => {
            let named = format!("column {}", quoted(header.name(*roles.features.get(column)?)));
            error.to_string().replacen(&format!("column {column}"), &named, 1)
        }
        Error::BandwidthCount { .. } => format!("{error} ({})", list(sheet.feature_names())),
        Error::NoSpread | Error::NothingLeft => format!("{file}: {error}"),
        _ => return None,
    })
}
