//! The CDF, the survival function, interval probabilities and quantiles in one dimension.

use kde_engine::{CdfIndex, Landmarks, Side};

use crate::{Error, Kde, Mixture, Result, TableKde};

/// The search for a mixture's quantiles starts from these of each term.
const LANDMARKS: [f64; 7] = [1e-6, 0.01, 0.2, 0.5, 0.8, 0.99, 1.0 - 1e-6];

/// That search stops within this fraction of the tolerance. The terms' CDFs take up the rest.
const SEARCH_BUDGET: f64 = 0.4;

/// Mapping the two ends of an interval of under this many bandwidths would lose its length to
/// rounding. Its probability is taken as its length times the density at its middle instead.
const NARROW: f64 = 1e-7;

/// The distribution of an estimate in one dimension. Each method fails if it has more.
///
/// Every probability is within the relative [`tolerance`](Self::tolerance) of the exact sum, plus a
/// few ulps of its logarithm, down to the least normal `f64`. (With a custom profile or differing
/// bandwidths, distances at a compact kernel's edge may be off by a few ulps.) The first call sorts
/// the rows into an index, which the model keeps.
impl Kde {
    /// `P(X <= x)` at each point, which may be infinite.
    ///
    /// It is exactly 0 below a bound or a compact kernel's reach and exactly 1 above, and within
    /// one call it never falls as `x` rises. On a period it runs from 0 at the start to 1 at the
    /// end, and finite points outside are wrapped.
    ///
    /// ```
    /// use kde_core::{Kde, Kernel};
    ///
    /// let kde = Kde::builder().kernel(Kernel::Uniform).bandwidth(1.0).fit(&[0.0, 10.0])?;
    /// assert_eq!(kde.cdf(&[-2.0, 0.0, 5.0, 11.0])?, [0.0, 0.25, 0.5, 1.0]);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn cdf(&self, points: &[f64]) -> Result<Vec<f64>> {
        self.cumulative(Side::Below, points)
    }

    /// `P(X > x)` at each point: 1 minus the [`cdf`](Self::cdf), but with all its digits in the
    /// upper tail.
    ///
    /// ```
    /// let kde = kde_core::Kde::builder().bandwidth(1.0).fit(&[0.0, 1.0, 3.0])?;
    /// assert_eq!(kde.cdf(&[15.0])?, [1.0]);
    /// assert!((kde.survival(&[15.0])?[0] / 5.921_607e-34 - 1.0).abs() < 1e-6);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn survival(&self, points: &[f64]) -> Result<Vec<f64>> {
        self.cumulative(Side::Above, points)
    }

    /// `P(low < X <= high)`, however narrow or far out the interval is. Either end may be infinite.
    ///
    /// On a period, finite ends give the arc that runs forward from `low` to `high`. If `low` is
    /// the greater, the arc passes through the period's end; if `high` is a whole period or more
    /// past `low`, it is the whole circle. Anywhere else, `low > high` is an error.
    ///
    /// ```
    /// use kde_core::{Kde, Support};
    ///
    /// let day = Support::Periodic { start: 0.0, end: 24.0 };
    /// let kde = Kde::builder().bandwidth(0.25).support(0, day).fit(&[23.5, 0.2, 0.4, 13.0])?;
    /// let at_night = kde.probability(22.0, 2.0)?;
    /// assert!((at_night - 0.75).abs() < 1e-6);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn probability(&self, low: f64, high: f64) -> Result<f64> {
        let index = self.index()?;
        let may_wrap = self.supports()[0].is_periodic() && low.is_finite() && high.is_finite();
        match low.partial_cmp(&high) {
            Some(order) if order.is_eq() => Ok(0.0),
            Some(order) if order.is_lt() || may_wrap => Ok(index.probability(low, high)),
            _ => Err(Error::InvalidInterval { low, high }),
        }
    }

    /// For each probability `p` from 0 to 1, the least point at which the [`cdf`](Self::cdf)
    /// reaches it.
    ///
    /// The smaller tail at that point is within the tolerance of `p` or of `1 - p`, unless it steps
    /// past that between neighbouring `f64`s. Where a compact kernel leaves the CDF flat at `p`,
    /// the quantile is the start of the flat stretch. Those of 0 and 1 are the ends of the least
    /// range that holds all the mass, and may be infinite.
    ///
    /// ```
    /// use kde_core::{Kde, Kernel};
    ///
    /// let kde = Kde::builder().kernel(Kernel::Uniform).bandwidth(1.0).fit(&[0.0, 10.0])?;
    /// assert_eq!(kde.quantiles(&[0.0, 0.5, 0.75, 1.0])?, [-1.0, 1.0, 10.0, 11.0]);
    ///
    /// let normal = Kde::builder().bandwidth(1.0).fit(&[0.0])?;
    /// assert!((normal.quantiles(&[1e-100])?[0] + 21.273_454).abs() < 1e-6);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn quantiles(&self, probabilities: &[f64]) -> Result<Vec<f64>> {
        let index = self.index()?;
        check_probabilities(probabilities).map(|()| index.quantiles(probabilities))
    }

    fn cumulative(&self, side: Side, points: &[f64]) -> Result<Vec<f64>> {
        let index = self.index()?;
        match points.iter().position(|x| x.is_nan()) {
            Some(row) => Err(Error::NotFinite { row, column: 0, value: f64::NAN }),
            None => Ok(index.cumulative(side, points)),
        }
    }

    fn index(&self) -> Result<&CdfIndex> {
        if self.dimension() != 1 {
            return Err(Error::NotOneDimensional { dimension: self.dimension() });
        }
        let index = self.geometry.euclidean().cumulative.get_or_build(|| {
            let whole = self.definition();
            let bandwidth = |row| whole.bandwidth.per_axis()[0] * whole.factor(row);
            Ok(CdfIndex::new(
                &whole.sample,
                &whole.kernel,
                bandwidth,
                whole.supports[0],
                whole.tolerance,
            )?)
        });
        index.as_ref().map_err(Error::clone)
    }
}

/// The distribution of a mixture in one dimension. A map's rounding adds to the error what an ulp
/// or two of the point would.
impl Mixture {
    /// As [`Kde::cdf`].
    pub fn cdf(&self, points: &[f64]) -> Result<Vec<f64>> {
        self.cumulative(Side::Below, points)
    }

    /// As [`Kde::survival`].
    pub fn survival(&self, points: &[f64]) -> Result<Vec<f64>> {
        self.cumulative(Side::Above, points)
    }

    /// As [`Kde::probability`].
    pub fn probability(&self, low: f64, high: f64) -> Result<f64> {
        let of_term = |estimate: &TableKde| {
            let (column, kde) = (&estimate.columns()[0], estimate.numbers());
            let (from, to) = (column.apply(low), column.apply(high));
            let is_narrow = to - from < NARROW * kde.bandwidth().per_axis()[0];
            match column.map() {
                Some(_) if low > high => Err(Error::InvalidInterval { low, high }),
                Some(_) if is_narrow && kde.dimension() == 1 => {
                    let (low, high) = (self.confine(0, low), self.confine(0, high));
                    Ok(vec![estimate.density(&[low.midpoint(high)])?[0] * (high - low)])
                }
                _ => Ok(vec![kde.probability(from, to)?]),
            }
        };
        Ok(self.mean_of_terms(1, of_term)?[0])
    }

    /// As [`Kde::quantiles`].
    pub fn quantiles(&self, probabilities: &[f64]) -> Result<Vec<f64>> {
        if let Some(kde) = self.plain()? {
            return kde.quantiles(probabilities);
        }
        let mut marks = Vec::new();
        for term in self.terms().iter().filter(|term| term.log_weight.exp() > 0.0) {
            let mapped = term.estimate.numbers().quantiles(&LANDMARKS)?.into_iter();
            marks.extend(mapped.map(|z| self.confine(0, term.estimate.columns()[0].invert(z))));
        }
        check_probabilities(probabilities)?;
        marks.sort_by(f64::total_cmp);
        let landmarks = Landmarks::at(&marks, &self.cdf(&marks)?, self.supports()[0]);
        let tails = |side, points: &[f64]| self.cumulative(side, points).expect("the CDF exists");
        Ok(landmarks.quantiles(probabilities, SEARCH_BUDGET * self.tolerance(), &tails))
    }

    fn cumulative(&self, side: Side, points: &[f64]) -> Result<Vec<f64>> {
        self.mean_of_terms(points.len(), |estimate| {
            let mapped = points.iter().map(|&x| estimate.columns()[0].apply(x));
            estimate.numbers().cumulative(side, &Vec::from_iter(mapped))
        })
    }

    /// The weighted mean of `count` probabilities of each term. It is exactly 1 where they all are.
    fn mean_of_terms(
        &self,
        count: usize,
        of_term: impl Fn(&TableKde) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        self.plain()?;
        let (mut sums, mut total) = (vec![0.0; count], 0.0);
        for term in self.terms() {
            let weight = term.log_weight.exp();
            sums.iter_mut().zip(of_term(&term.estimate)?).for_each(|(sum, p)| *sum += weight * p);
            total += weight;
        }
        Ok(sums.into_iter().map(|sum| sum / total).collect())
    }
}

fn check_probabilities(probabilities: &[f64]) -> Result<()> {
    let wrong = probabilities.iter().position(|p| !(0.0..=1.0).contains(p));
    wrong.map_or(Ok(()), |row| Err(Error::InvalidProbability { row, value: probabilities[row] }))
}
