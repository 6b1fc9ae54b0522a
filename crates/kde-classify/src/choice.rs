//! The report of how a classifier's bandwidths were chosen.

use std::fmt;

use crate::{Kernel, Rule};

/// How a classifier's bandwidths were chosen. It displays as one line.
///
/// ```
/// use kde_classify::{Choice, Classifier};
///
/// let sample = [0.0, 0.4, 1.1, 1.3, 2.0, 2.4, 3.1, 3.5];
/// let classifier = Classifier::fit(&sample, [0, 0, 0, 1, 0, 1, 1, 1])?;
/// let Choice::Validated(validation) = classifier.choice() else { unreachable!() };
/// assert_eq!(validation.rows, 8);
/// println!("bandwidth: {}", classifier.choice());
/// # Ok::<(), kde_classify::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Choice {
    /// One bandwidth was given for all classes.
    Given,
    /// A rule ran in each class, and its results were pooled. The default falls back on Silverman's
    /// rule where nothing can be held out: with one class, or equal rows in every class.
    Rule(Rule),
    /// Each class was given a bandwidth or a rule of its own.
    PerClass,
    /// They were chosen by the cross-validated log loss of the posteriors.
    Validated(Validation),
}

/// What cross-validation chose.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Validation {
    /// The number of rows that were held out and scored.
    pub rows: usize,
    /// Their mean of `-ln P(the row's class)`, with the classes' fractions of the total weight as
    /// priors. It is a little optimistic, since the same rows made the choice.
    pub log_loss: f64,
    /// One for each of a class's [components](crate::ClassDensity::components).
    pub recipes: Vec<Recipe>,
}

/// How one component of every class's density was made.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Recipe {
    /// The one that was given, or else the Gaussian or the exponential.
    pub kernel: Kernel,
    /// How the shape of the bandwidth was estimated.
    pub proportions: Proportions,
    /// The shrinkage `s` toward the class's mean `m`: the kernel of row `x` is centred at
    /// `(1 - s) x + s m`. It is 0 for the usual estimate, and 1 for a single kernel at the mean.
    pub pull: f64,
    /// Whether the skewed columns were first [mapped](kde_core::columns::Johnson).
    pub is_mapped: bool,
    /// If the rows of large classes were [merged](crate::ClassifierBuilder#large-samples), the most weighted centres
    /// that a class has.
    pub centres: Option<usize>,
}

impl Recipe {
    pub(crate) fn new(kernel: Kernel, proportions: Proportions, pull: f64) -> Self {
        Self { kernel, proportions, pull, is_mapped: false, centres: None }
    }
}

/// How the shape of a bandwidth was estimated: its relative widths and its correlations. Its
/// overall size is then chosen by cross-validation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Proportions {
    /// Each column's standard deviation within the classes.
    Deviations,
    /// Each column's range.
    Ranges,
    /// Each class's own standard deviations.
    ClassDeviations,
    /// The pooled within-class covariance, shrunk toward a diagonal matrix.
    Covariance,
    /// Each class's own covariance, shrunk toward the pooled one and a diagonal matrix, as in
    /// regularised discriminant analysis (Friedman, 1989).
    ClassCovariances,
    /// A width for each column, learned by the gradient of the leave-one-out log loss.
    LearnedAxes,
    /// A matrix, learned likewise.
    LearnedMatrix,
    /// A width for each class and column, learned likewise.
    LearnedClassAxes,
    /// A matrix for each class, learned likewise.
    LearnedClassMatrices,
}

impl Proportions {
    /// Every kind.
    pub const ALL: [Self; 9] = [
        Self::Deviations,
        Self::Ranges,
        Self::ClassDeviations,
        Self::Covariance,
        Self::ClassCovariances,
        Self::LearnedAxes,
        Self::LearnedMatrix,
        Self::LearnedClassAxes,
        Self::LearnedClassMatrices,
    ];

    /// The name in lower case, as it is displayed and saved.
    pub fn name(self) -> &'static str {
        match self {
            Self::Deviations => "deviations",
            Self::Ranges => "ranges",
            Self::ClassDeviations => "class deviations",
            Self::Covariance => "covariance",
            Self::ClassCovariances => "class covariances",
            Self::LearnedAxes => "learned axes",
            Self::LearnedMatrix => "learned matrix",
            Self::LearnedClassAxes => "learned class axes",
            Self::LearnedClassMatrices => "learned class matrices",
        }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Given => formatter.write_str("given"),
            Self::Rule(rule) => write!(formatter, "{rule}, pooled over the classes"),
            Self::PerClass => formatter.write_str("set for each class"),
            Self::Validated(Validation { rows, log_loss, recipes }) => {
                let recipes = Vec::from_iter(recipes.iter().map(Recipe::to_string)).join(" + ");
                write!(
                    formatter,
                    "{recipes}, by validation on {rows} rows (log loss {log_loss:.3})"
                )
            }
        }
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} kernel shaped by {}", self.kernel, self.proportions.name())?;
        formatter.write_str(if self.is_mapped { " of the mapped columns" } else { "" })?;
        match self.pull {
            0.0 => Ok(()),
            1.0 => formatter.write_str(" (one kernel at each class's mean)"),
            pull => write!(formatter, " (rows shrunk {:.0}% to their class's mean)", 100.0 * pull),
        }?;
        self.centres.iter().try_for_each(|most| {
            write!(formatter, " (each class merged into at most {most} centres)")
        })
    }
}
