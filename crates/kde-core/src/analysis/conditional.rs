//! The estimate of some columns: alone, or given the values of the others.
//!
//! The marginals and conditionals of a Gaussian are Gaussians, so those of a Gaussian kernel
//! estimate are kernel estimates again.

use std::f64::consts::TAU;

use crate::estimate::{Definition, FLAT_WIDTHS};
use crate::model::selected;
use crate::{
    Bandwidth, Error, FittedBandwidth, Kde, KdeBuilder, Place, Points, Result, Support, Weights,
    select,
};

/// Marginals and conditionals, for the Gaussian kernel.
impl Kde {
    /// The estimate of these columns, in this order, with the others integrated out.
    ///
    /// It keeps the rows, weights, factors, supports and tolerance, and those columns' part of the
    /// bandwidth. A bandwidth chosen for fewer columns would be narrower: fit them anew for that.
    ///
    /// ```
    /// let kde = kde_core::Kde::builder().bandwidth([1.0, 5.0]).fit(&[[0.0, 7.0], [1.0, 9.0]])?;
    /// assert!((kde.marginal(&[0])?.density_at(&[0.0])? - 0.320_457).abs() < 1e-6);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// For another kernel, for no columns, and for one that is repeated or does not exist.
    pub fn marginal(&self, columns: &[usize]) -> Result<Self> {
        self.check_gaussian("marginal")?;
        other_columns(self.dimension(), columns)?;
        if columns.is_empty() {
            Err(Error::NoColumnsLeft)
        } else {
            self.projection(columns, usize::MAX)
        }
    }

    /// The estimate of the other columns, in their order, given each `(column, value)`: the joint
    /// density over the [`marginal`](Self::marginal) one at those values.
    ///
    /// Each row is weighted by its kernel at the values. Under a matrix bandwidth it also moves
    /// along the kernel's line of regression. The values may lie any distance from the rows. The
    /// weights are kept as logs, so a row whose weight underflows still counts in a log density.
    ///
    /// ```
    /// let kde = kde_core::Kde::builder().bandwidth(1.0).fit(&[[0.0, 10.0], [5.0, 20.0]])?;
    /// let far_right = kde.conditional(&[(0, 1e6)])?;
    /// assert!((far_right.density_at(&[20.0])? - 0.398_942).abs() < 1e-6);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// For another kernel, if no column is left, for one that is repeated or does not exist, and
    /// for a value that is not finite or is out of its column's bounds.
    pub fn conditional(&self, given: &[(usize, f64)]) -> Result<Self> {
        let definition @ Definition { sample, kernel, .. } = self.definition();
        let fixed = Vec::from_iter(given.iter().map(|&(column, _)| column));
        self.check_gaussian("conditional")?;
        let free = other_columns(self.dimension(), &fixed)?;
        let builder = self.builder_for(&free)?;
        if let Some(place) =
            self.place().filter(|place| place.columns().iter().any(|at| fixed.contains(at)))
        {
            return self.given_place(place, given);
        }
        let ordered = selected(self.bandwidth(), &[fixed, free.clone()].concat(), 1.0);
        let bandwidth = select::bandwidth(&ordered, sample, kernel)?;
        let condition = Condition::new(definition, given, &bandwidth)?;

        // The weights are relative to the row with the largest term, so that row is found first.
        let (mut term, mut best) = (condition.blank(), condition.blank());
        let mut offset = vec![0.0; self.dimension()];
        for (at, row) in sample.counted_rows().enumerate() {
            condition.write_term(row, &mut term)?;
            if at == 0 || condition.log_ratio(&term, &best, &mut offset) > 0.0 {
                std::mem::swap(&mut term, &mut best);
            }
        }

        let (mut values, mut log_weights, mut factors) = (Vec::new(), Vec::new(), Vec::new());
        for row in sample.counted_rows() {
            condition.write_term(row, &mut term)?;
            log_weights.push(condition.log_ratio(&term, &best, &mut offset).clamp(f64::MIN, 0.0));
            term.offset[given.len()..].fill(0.0);
            bandwidth.metric.to_data_units(&mut term.offset);
            let shifts = free.iter().zip(&term.offset[given.len()..]);
            values.extend(shifts.map(|(&column, shift)| sample.row(row)[column] + shift));
            factors.push(definition.factor(row));
        }
        let mut builder = builder.bandwidth(remaining(&bandwidth, given.len()));
        builder.settings.weights = Some(Weights::from_logs(log_weights));
        let builder = if self.factors().is_some() { builder.adaptive(factors) } else { builder };
        builder.fit(Points::whole_rows(&values, free.len()))
    }

    /// The conditional where the place is among what is given. It is that of the embedded rows.
    fn given_place(&self, place: Place, given: &[(usize, f64)]) -> Result<Self> {
        let (width, mut point) = (self.dimension(), vec![0.0; self.dimension()]);
        for column in place.columns() {
            point[column] =
                given.iter().find(|it| it.0 == column).ok_or(Error::HalfPlace { column })?.1;
        }
        let mut point = place.embedded(&self.checked(Points::single(&point))?, width);
        given
            .iter()
            .filter(|it| !place.columns().contains(&it.0))
            .for_each(|&(at, value)| point[at] = value);
        let columns = given.iter().map(|it| it.0).chain([width]);
        self.euclidean().conditional(&Vec::from_iter(columns.map(|at| (at, point[at]))))
    }

    /// A builder with the tolerance, and with these columns' supports.
    fn builder_for(&self, columns: &[usize]) -> Result<KdeBuilder> {
        if columns.is_empty() {
            return Err(Error::NoColumnsLeft);
        }
        let supports = columns.iter().map(|&column| self.supports()[column]).enumerate();
        let builder = Self::builder().tolerance(self.tolerance());
        Ok(supports.fold(builder, |builder, (at, support)| builder.support(at, support)))
    }
}

/// Checks that the listed columns exist and are distinct, and returns the others.
pub(super) fn other_columns(columns: usize, listed: &[usize]) -> Result<Vec<usize>> {
    let mut is_listed = vec![false; columns];
    for &column in listed {
        let seen = is_listed.get_mut(column).ok_or(Error::NoSuchColumn { column, columns })?;
        if std::mem::replace(seen, true) {
            return Err(Error::RepeatedColumn { column });
        }
    }
    Ok((0..columns).filter(|&column| !is_listed[column]).collect())
}

/// The bandwidth that is left when the first `fixed` columns are known. For a matrix it is the
/// Schur complement, computed as `L L^T` from the last block `L` of the Cholesky factor, so that
/// nothing cancels.
fn remaining(bandwidth: &FittedBandwidth, fixed: usize) -> Bandwidth {
    if bandwidth.matrix().is_none() {
        return bandwidth.per_axis()[fixed..].into();
    }
    let factor = bandwidth.metric.factor();
    let block = factor.view_range(fixed.., fixed..);
    (block * block.transpose()).into()
}

/// Sums a Gaussian in one column over the images of `value`. Returns the image nearest to `centre`,
/// and the log of the ratio of the sum to that image's term. The value and the centre must be in
/// the support.
fn fold(support: Support, value: f64, centre: f64, deviation: f64) -> (f64, f64) {
    /// An image whose term is this far below the nearest one's, in logs, adds nothing to their sum,
    /// since `exp(-39)` is below the precision of `f64`.
    const NEGLIGIBLE_DROP: f64 = 39.0;

    if !support.has_images() {
        return (value, 0.0);
    } else if deviation > FLAT_WIDTHS * support.width() {
        return (centre, (TAU.sqrt() * deviation / support.width()).ln());
    }
    let gap = |copy: i32| ((centre - support.image(value, copy)) / deviation).abs();
    let drop = |far: f64, near: f64| (far - near) * near.midpoint(far);
    let copies = support.copies(|copy| drop(gap(copy), gap(0)) < NEGLIGIBLE_DROP);
    let nearest = copies.clone().min_by(|&a, &b| gap(a).total_cmp(&gap(b))).unwrap_or(0);
    let others = copies.filter(|&copy| copy != nearest).map(|copy| drop(gap(copy), gap(nearest)));
    (support.image(value, nearest), others.map(|drop| (-drop).exp()).sum::<f64>().ln_1p())
}

/// The values of some columns.
struct Condition<'a> {
    definition: &'a Definition,
    /// Periodic values are wrapped.
    given: Vec<(usize, f64)>,
    /// With the given columns first.
    bandwidth: &'a FittedBandwidth,
}

/// A row's kernel at the given values: `exp(log_height - |offset / factor|^2 / 2)`.
struct RowTerm {
    row: usize,
    /// The image of each value that is nearest to the row.
    images: Vec<f64>,
    /// From the row to those, in the kernel's units. The entries past them mean nothing.
    offset: Vec<f64>,
    log_height: f64,
}

impl<'a> Condition<'a> {
    fn new(
        definition: &'a Definition,
        given: &[(usize, f64)],
        bandwidth: &'a FittedBandwidth,
    ) -> Result<Self> {
        let wrap = |&(column, value): &(usize, f64)| {
            let support = definition.supports[column];
            let is_possible =
                value.is_finite() && (support.is_periodic() || support.contains(value));
            let wrapped = is_possible.then(|| (column, support.fold(value)));
            wrapped.ok_or(Error::ImpossibleCondition { column, value })
        };
        Ok(Self { definition, given: given.iter().map(wrap).collect::<Result<_>>()?, bandwidth })
    }

    fn blank(&self) -> RowTerm {
        let offset = vec![0.0; self.definition.sample.dimension()];
        RowTerm { row: 0, images: vec![0.0; self.given.len()], offset, log_height: 0.0 }
    }

    fn write_term(&self, row: usize, term: &mut RowTerm) -> Result<()> {
        let Definition { sample, supports, bandwidth, .. } = self.definition;
        let (centre, factor) = (sample.row(row), self.definition.factor(row));
        term.row = row;
        term.log_height = sample.log_weight(row) - self.given.len() as f64 * factor.ln();
        for (image, &(column, value)) in term.images.iter_mut().zip(&self.given) {
            let deviation = factor * bandwidth.per_axis()[column];
            let log_gain;
            (*image, log_gain) = fold(supports[column], value, centre[column], deviation);
            term.log_height += log_gain;
        }
        let centres = self.given.iter().map(|&(column, _)| centre[column]);
        let pairs = term.images.iter().copied().zip(centres);
        self.bandwidth.metric.write_offset(pairs, &mut term.offset);
        match self.given.iter().zip(&term.offset).find(|(_, x)| !(*x / factor).is_finite()) {
            Some((&(column, value), _)) => Err(Error::ImpossibleCondition { column, value }),
            None => Ok(()),
        }
    }

    /// The log of one term over another. Far out, the squares would round their difference away, so
    /// it is taken as `(a - b) (a + b)`, with `a - b` from the rows themselves.
    fn log_ratio(&self, term: &RowTerm, other: &RowTerm, gaps: &mut [f64]) -> f64 {
        /// Keeps a sum of products from overflowing both ways.
        const LARGEST: f64 = 1e300;

        let rows = [term, other].map(|term| self.definition.sample.row(term.row));
        let ends = self.given.iter().enumerate().map(|(at, &(column, _))| {
            (rows[1][column] + (term.images[at] - other.images[at]), rows[0][column])
        });
        self.bandwidth.metric.write_offset(ends, gaps);
        let [own, others] = [term, other].map(|term| self.definition.factor(term.row));
        let half_excess = |at: usize| {
            let (a, b) = (term.offset[at] / own, other.offset[at] / others);
            let difference = if own == others { gaps[at] / own } else { a - b };
            (difference.clamp(f64::MIN, f64::MAX) * a.midpoint(b)).clamp(-LARGEST, LARGEST)
        };
        term.log_height - other.log_height - (0..self.given.len()).map(half_excess).sum::<f64>()
    }
}
