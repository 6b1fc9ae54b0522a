//! What was done where the rows gave no usable bandwidth.

use std::fmt;

/// What was done where the rows gave no usable bandwidth, as a constant column does.
///
/// ```
/// use kde_classify::{Classifier, ClassifierRepair};
///
/// let sample = [[0.1, 5.0], [0.7, 5.0], [0.3, 8.0], [0.9, 8.0]];
/// let classifier = Classifier::fit(&sample, ['a', 'a', 'b', 'b'])?;
/// assert_eq!(classifier.repairs(), [ClassifierRepair::ConstantWithinClasses { column: 1 }]);
/// # Ok::<(), kde_classify::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ClassifierRepair {
    /// The column has one value in the whole sample, apart from gaps. It got the bandwidth 1, and
    /// every query is read as having that value. Its gaps may have a coordinate of their own.
    ConstantColumn {
        /// Its index, from 0.
        column: usize,
    },
    /// The column has one value in each class. Its scale came from the classes' values.
    ConstantWithinClasses {
        /// Its index, from 0.
        column: usize,
    },
    /// The column has one value in a class that has a rule of its own. That class got Silverman's
    /// bandwidth, pooled over the other classes.
    ConstantInSomeClass {
        /// Its index, from 0.
        column: usize,
    },
    /// A [`Rule`](crate::Rule) made a [repair](kde_core::Repair) of its own in some class.
    InRule {
        /// The index of the column, from 0, if the repair is to one.
        column: Option<usize>,
        /// The rule's words for it.
        description: String,
    },
}

impl ClassifierRepair {
    /// The index of the column that was repaired, from 0, if the repair is to one.
    pub fn column(&self) -> Option<usize> {
        match *self {
            Self::ConstantColumn { column }
            | Self::ConstantWithinClasses { column }
            | Self::ConstantInSomeClass { column } => Some(column),
            Self::InRule { column, .. } => column,
        }
    }

    /// The repair of a coordinate, as one of the table. The first coordinates are these numeric
    /// columns, and a repair of any other is of no interest.
    pub(crate) fn in_columns(mut self, numeric: &[usize]) -> Option<Self> {
        if let Self::ConstantColumn { column }
        | Self::ConstantWithinClasses { column }
        | Self::ConstantInSomeClass { column }
        | Self::InRule { column: Some(column), .. } = &mut self
        {
            *column = *numeric.get(*column)?;
        }
        Some(self)
    }

    /// What happened, as words that follow the column's name, or without a column as a clause.
    pub fn description(&self) -> &str {
        match self {
            Self::ConstantColumn { .. } => {
                "is constant, so only whether a row has that value can bear on the predictions"
            }
            Self::ConstantWithinClasses { .. } => {
                "is constant within each class, so check that it does not give the label away"
            }
            Self::ConstantInSomeClass { .. } => {
                "is constant within some class, whose bandwidth there comes from the other classes"
            }
            Self::InRule { description, .. } => description,
        }
    }
}

impl fmt::Display for ClassifierRepair {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(column) = self.column() {
            write!(formatter, "column {column} ")?;
        }
        formatter.write_str(self.description())
    }
}
