//! The one bandwidth that the classes share.

use std::fmt;

use kde_core::log_sum_exp;

use crate::{Bandwidth, Kde, Result};

/// What was done for a column in which a [`Rule`](crate::Rule) found no spread within the classes.
///
/// ```
/// use kde_classify::{Classifier, Repair};
///
/// let sample = [[0.1, 5.0], [0.7, 5.0], [0.3, 8.0], [0.9, 8.0]];
/// let classifier = Classifier::fit(&sample, ['a', 'a', 'b', 'b'])?;
/// assert_eq!(classifier.repairs(), [Repair::ConstantWithinClasses { column: 1 }]);
/// # Ok::<(), kde_classify::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Repair {
    /// The column has one value in the whole sample. It got the bandwidth 1.
    ConstantColumn {
        /// Its index, from 0.
        column: usize,
    },
    /// The column has one value in each class. It got the rule's bandwidth for the whole sample.
    ConstantWithinClasses {
        /// Its index, from 0.
        column: usize,
    },
}

impl Repair {
    /// The index of the column that was repaired, from 0.
    pub fn column(&self) -> usize {
        let (Self::ConstantColumn { column } | Self::ConstantWithinClasses { column }) = *self;
        column
    }

    /// What happened, as words that follow the column's name.
    pub fn description(&self) -> &'static str {
        match *self {
            Self::ConstantColumn { column } => {
                kde_core::Repair::ConstantColumn { column }.description()
            }
            Self::ConstantWithinClasses { .. } => {
                "is constant within each class, so its bandwidth comes from all rows together"
            }
        }
    }
}

impl fmt::Display for Repair {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "column {} {}", self.column(), self.description())
    }
}

/// The bandwidth for every class, from the estimate of the `whole` sample and, only if a rule
/// chose that one's bandwidth, from the estimates of the `classes` by the same rule.
pub(crate) fn shared(
    whole: &Kde,
    classes: impl Iterator<Item = kde_core::Result<Kde>>,
) -> Result<(Bandwidth, Vec<Repair>)> {
    if whole.bandwidth().rule().is_none() {
        return Ok((whole.bandwidth().into(), Vec::new()));
    }
    let varying = classes.filter(|class| !matches!(class, Err(kde_core::Error::NoSpread)));
    let varying: Vec<Kde> = varying.collect::<Result<_, _>>()?;

    let mut widths = whole.bandwidth().per_axis().to_vec();
    let mut repairs = Vec::new();
    for (column, width) in widths.iter_mut().enumerate() {
        if is_constant(whole, column) {
            repairs.push(Repair::ConstantColumn { column });
        } else if let Some(pooled) = root_mean_square(&varying, column) {
            *width = pooled;
        } else {
            repairs.push(Repair::ConstantWithinClasses { column });
        }
    }
    Ok((widths.into(), repairs))
}

/// Over the classes in which the column varies, if there are any. It works in logs, since neither
/// a squared width nor a total weight need fit in an `f64`.
fn root_mean_square(classes: &[Kde], column: usize) -> Option<f64> {
    let varying: Vec<&Kde> = classes.iter().filter(|class| !is_constant(class, column)).collect();
    let width = |class: &Kde| class.bandwidth().per_axis()[column];
    let unit = width(varying.first()?);
    let log_square = |class: &Kde| 2.0 * (width(class).ln() - unit.ln());
    let squares = log_sum_exp(varying.iter().map(|kde| kde.log_total_weight() + log_square(kde)));
    let total = log_sum_exp(varying.iter().map(|kde| kde.log_total_weight()));
    Some(unit * (0.5 * (squares - total)).exp())
}

fn is_constant(kde: &Kde, column: usize) -> bool {
    kde.bandwidth().repairs().contains(&kde_core::Repair::ConstantColumn { column })
}
