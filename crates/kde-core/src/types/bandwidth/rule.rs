//! The names of the ways to choose a bandwidth. The module `select` carries them out.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// A way to choose the bandwidth from the sample.
///
/// Below, `n` is the effective size `(sum w)^2 / sum w^2`, and `d` is the number of columns.
///
/// | Rule | Text | Suits another kernel by |
/// |---|---|---|
/// | [`Auto`](Self::Auto) | `auto` | the method of the rule that it uses |
/// | [`Scott`](Self::Scott) | `scott` | equal deviation |
/// | [`Silverman`](Self::Silverman) | `silverman` | equal deviation |
/// | [`SheatherJones`](Self::SheatherJones) | `sheather-jones`, `sj` | canonical bandwidth |
/// | [`LeastSquares`](Self::LeastSquares) | `least-squares`, `lscv`, `least-squares:SHAPE` | canonical bandwidth |
/// | [`Likelihood`](Self::Likelihood) | `likelihood`, `likelihood:SHAPE` | scoring that kernel itself |
///
/// The formulas are for the Gaussian kernel, and are converted for any other. *Equal deviation*
/// divides the Gaussian's bandwidth by the kernel's standard
/// [`deviation`](crate::UnitKernel::deviation). The *canonical bandwidth* (Marron and Nolan, 1988)
/// multiplies it by `(R(k) / R(Gaussian) / deviation^4)^(1/(d+4))`, where `R` is the
/// [roughness](crate::UnitKernel::log_roughness), which keeps the balance of bias and variance. The
/// Cauchy kernel has no variance, so its deviation is taken from the Gaussian with the same
/// quartiles: in one dimension the two factors are 0.674 and 0.651.
///
/// Every rule reports each [`Repair`](crate::Repair) that it makes. The spread of a periodic column
/// is measured after cutting its circle at the point that gives the least variance. All rules but
/// Scott's and Silverman's score the estimate as it is, with its kernels reflected at bounds and
/// wrapped around periods. With more than four such columns that is too slow, so cross-validation
/// scores kernels that are truncated and renormalised instead, whose best bandwidth is about the
/// same. With three or four columns that have two bounds or a period, it keeps the kernel's
/// deviation within 1/3 or 1/4 of each one's range.
///
/// On a large sample, a cross-validation of several columns or of the likelihood scores a fixed
/// random subsample of thousands of rows, and scales the result by `n^(-1/(d+4))`.
///
/// ```
/// use kde_core::{Kde, Rule, Shape};
///
/// let rule: Rule = "likelihood:covariance".parse()?;
/// assert_eq!(rule, Rule::Likelihood(Shape::Covariance));
///
/// let sample = [[0.1, 1.2], [0.9, 2.1], [2.2, 2.8], [2.8, 4.3], [4.1, 4.9], [5.3, 6.6]];
/// let kde = Kde::builder().bandwidth(rule).fit(&sample)?;
/// assert!(kde.bandwidth().matrix().is_some_and(|matrix| matrix[(0, 1)] > 0.0));
/// # Ok::<(), kde_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// For one varying column, partitioned least-squares cross-validation (Marron, 1987): the best
    /// bandwidth for a third of the rows, which is far less noisy, rescaled to all of them. The
    /// result is at most 1.1 times Sheather-Jones. So that a very skewed column does not break into
    /// spikes, it gets at least 1/8 of the bandwidth for a normal sample whose densest 90% covers
    /// the same length.
    ///
    /// For more columns, `Likelihood(Shape::Scaled)`, with each column's kernel kept wide enough to
    /// bridge the gaps between the values in its tails. With two or three columns, a heavy-tailed
    /// column is scaled by its quartiles, so that its tails do not widen the kernel.
    #[default]
    Auto,
    /// Scott's rule (1992): `sd * n^(-1/(d+4))`. One outlier can inflate it.
    Scott,
    /// Silverman's rule of thumb (1986): `c * min(sd, IQR / 1.34) * n^(-1/(d+4))`, with `sd` alone
    /// where the quartiles coincide or one row has over half of the weight. In one dimension
    /// `c = 0.9`, as in R's `bw.nrd0`; above, `c = (4 / (d + 2))^(1/(d+4))`, which is optimal for
    /// normal data.
    Silverman,
    /// The solve-the-equation plug-in of Sheather and Jones (1991), as in R's `bw.SJ`.
    ///
    /// It is a rule for one column. With more, each gets its own value, times the ratio of the best
    /// bandwidths for normal data in `d` dimensions and in one. It therefore misses structure that
    /// shows only in the joint distribution.
    SheatherJones,
    /// Least-squares cross-validation (Rudemo, 1982; Bowman, 1984). It minimises
    /// `integral of f^2 - (2 / n) sum_i f_{-i}(x_i)`, where `f_{-i}` is the estimate without row
    /// `i`. That estimates the integrated squared error, up to a constant.
    LeastSquares(Shape),
    /// Likelihood cross-validation (Duin, 1976). It maximises the mean of `log f_{-i}(x_i)`, where
    /// `f_{-i}` is the estimate without row `i`. So that one outlier cannot decide the bandwidth,
    /// each row's log density is clipped from below, at the 5% quantile minus 10.
    Likelihood(Shape),
}

/// Which bandwidths a cross-validation chooses among. With one column they are all the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// `scalar`: one width for all columns, which should share a unit.
    Scalar,
    /// `scaled`: one factor times each column's standard deviation, outliers aside.
    #[default]
    Scaled,
    /// `per-axis`: each column's width is optimised separately, which takes longer. A binary column
    /// (one with about two values) keeps its scaled width.
    PerAxis,
    /// `covariance`: a matrix, one factor times the sample's covariance, outliers aside.
    Covariance,
}

impl Rule {
    /// Every rule, with the default [`Shape`].
    pub const ALL: [Self; 6] = [
        Self::Auto,
        Self::Scott,
        Self::Silverman,
        Self::SheatherJones,
        Self::LeastSquares(Shape::Scaled),
        Self::Likelihood(Shape::Scaled),
    ];

    /// The rule's name, without its shape. [`Display`](fmt::Display) gives the whole text.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Scott => "scott",
            Self::Silverman => "silverman",
            Self::SheatherJones => "sheather-jones",
            Self::LeastSquares(_) => "least-squares",
            Self::Likelihood(_) => "likelihood",
        }
    }

    /// Reads lower-case text.
    fn read(text: &str) -> Option<Self> {
        let Some((name, shape)) = text.split_once(':') else {
            return match text {
                "sj" => Some(Self::SheatherJones),
                "lscv" => Some(Self::LeastSquares(Shape::default())),
                _ => Self::ALL.into_iter().find(|rule| rule.name() == text),
            };
        };
        let shape = Shape::ALL.into_iter().find(|known| known.name() == shape)?;
        match Self::read(name)? {
            Self::LeastSquares(_) => Some(Self::LeastSquares(shape)),
            Self::Likelihood(_) => Some(Self::Likelihood(shape)),
            _ => None,
        }
    }
}

impl Shape {
    /// Every shape.
    pub const ALL: [Self; 4] = [Self::Scalar, Self::Scaled, Self::PerAxis, Self::Covariance];

    /// The name that follows a rule's, after a colon.
    pub fn name(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            Self::Scaled => "scaled",
            Self::PerAxis => "per-axis",
            Self::Covariance => "covariance",
        }
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::read(&text.trim().to_ascii_lowercase())
            .ok_or_else(|| Error::UnknownBandwidth { text: text.to_owned() })
    }
}

/// The text that parses back to this rule.
impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::LeastSquares(shape) | Self::Likelihood(shape) if shape != Shape::default() => {
                formatter.pad(&format!("{}:{}", self.name(), shape.name()))
            }
            _ => formatter.pad(self.name()),
        }
    }
}
