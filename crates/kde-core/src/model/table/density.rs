//! A [`TableKde`]'s density at points, and at its own rows with each left out.
//!
//! Queries are grouped by the columns that they have. Each group goes to the
//! [projection](TableKde::projection) on those columns, and there to the [sums](super::sums).

use super::{TableKde, fit};
use crate::data::{Pattern, by_pattern, patterns, with_gaps};
use crate::{Error, Kde, Points, Result};

/// The density at points.
impl TableKde {
    /// The density at each point, in the columns that it has.
    pub fn density<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<f64>> {
        let points = points.into();
        self.if_plain(|kde| kde.density(points))
            .unwrap_or_else(|| Ok(self.log_density(points)?.into_iter().map(f64::exp).collect()))
    }

    /// The log density at each point, in the columns that it has. With none, it is 0.
    pub fn log_density<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<f64>> {
        let points = points.into();
        self.if_plain(|kde| kde.log_density(points))
            .unwrap_or_else(|| self.log_sums_without(&self.checked(points)?, None))
    }

    /// The log density at checked points, less the term of any row that each leaves out.
    pub(crate) fn log_sums_without(
        &self,
        values: &[f64],
        left_out: Option<&[Option<usize>]>,
    ) -> Result<Vec<f64>> {
        if !values.iter().any(|x| x.is_nan()) {
            return self.complete_log_sums(values, left_out);
        }
        by_pattern(&patterns(values, self.dimension()), |pattern| {
            let rows = left_out.map(|all| Vec::from_iter(pattern.rows.iter().map(|&at| all[at])));
            match rows.is_none().then(|| self.direct_log_density(pattern)).flatten() {
                Some(logs) => Ok(logs),
                None if pattern.columns.is_empty() => Ok(vec![0.0; pattern.rows.len()]),
                None => self
                    .projection(&pattern.columns, pattern.rows.len())?
                    .complete_log_sums(&pattern.values, rows.as_deref()),
            }
        })
    }

    /// The log density at a pattern's points, if they are few and have only numbers.
    fn direct_log_density(&self, pattern: &Pattern) -> Option<Vec<f64>> {
        let (numeric, categorical) = self.positions(&pattern.columns);
        let maps = pattern.columns.iter().map(|&column| self.columns()[column].map());
        let cells = pattern.values.iter().zip(maps.clone().cycle());
        let mapped = categorical
            .is_empty()
            .then(|| cells.map(|(&x, map)| map.map_or(x, |map| map.apply(x))))?;
        let logs = self.0.kde.projected_log_density(&numeric, &Vec::from_iter(mapped))?;
        let log_jacobian = |row: &[f64]| -> f64 {
            maps.clone().zip(row).filter_map(|(map, &x)| Some(map?.log_jacobian(x))).sum()
        };
        Some(
            logs.into_iter()
                .zip(pattern.values.chunks(numeric.len()))
                .map(|(log, row)| log + log_jacobian(row))
                .collect(),
        )
    }

    /// Whether the log density at each point is at least `log_level`.
    pub fn log_density_reaches<'a>(
        &self,
        points: impl Into<Points<'a>>,
        log_level: f64,
    ) -> Result<Vec<bool>> {
        let points = points.into();
        self.if_plain(|kde| kde.log_density_reaches(points, log_level)).unwrap_or_else(|| {
            let logs = self.log_density(points)?.into_iter();
            logs.map(|log| log.partial_cmp(&log_level).map(|it| it.is_ge()).ok_or(Error::NanLevel))
                .collect()
        })
    }

    /// The answer of a plain `Kde`, if the model is one and the points have no gaps.
    fn if_plain<T>(&self, work: impl FnOnce(&Kde) -> Result<T>) -> Option<Result<T>> {
        self.0
            .is_plain
            .then(|| work(&self.0.kde))
            .filter(|it| !it.as_ref().is_err_and(Error::is_gap))
    }

    /// [`log_sums_without`](Self::log_sums_without), for points with no gaps.
    fn complete_log_sums(
        &self,
        values: &[f64],
        left_out: Option<&[Option<usize>]>,
    ) -> Result<Vec<f64>> {
        let (numbers, indexes) = fit::split(self.columns(), values);
        let mut logs = self.log_sums(&numbers, &indexes, left_out)?;
        let rows = values.chunks(self.dimension());
        logs.iter_mut().zip(rows).for_each(|(log, row)| *log += self.log_jacobian(row));
        Ok(logs)
    }

    /// `ln |T'(x)|` at one point, over the skewed columns that it has.
    pub fn log_jacobian(&self, point: &[f64]) -> f64 {
        let present = self.columns().iter().zip(point).filter(|(_, x)| !x.is_nan());
        present.filter_map(|(column, &x)| Some(column.map()?.log_jacobian(x))).sum()
    }

    /// For each row that was given, the log density in the columns that it has, of the estimate
    /// from all other rows. The others' gaps are filled by one draw each.
    pub fn leave_one_out_log_density(&self) -> Result<Vec<f64>> {
        if self.0.is_plain && self.gaps().is_empty() && self.0.copies.is_empty() {
            return self.0.kde.leave_one_out_log_density();
        }
        let single = self.without_copies()?;
        let (sample, values) = (single.numbers().data(), single.filled_rows());
        if sample.counted_rows().nth(1).is_none() {
            return Err(Error::NothingLeft);
        }
        let rows = Vec::from_iter((0..self.rows()).map(Some));
        let sums = single.log_sums_without(&with_gaps(&values, self.gaps()), Some(&rows))?;
        Ok((0..).zip(sums).map(|(row, sum)| sum - sample.log_weight_without(row)).collect())
    }

    /// [`Kde::leave_one_out_log_sums_at`] for these rows as they were filled, in the mapped scale:
    /// with no Jacobian.
    pub fn mapped_sums_without(&self, rows: &[usize]) -> Result<Vec<f64>> {
        if self.dimension() == 0 {
            return Ok(vec![0.0; rows.len()]);
        }
        let (numbers, width) = (self.0.kde.points_at(rows)?, self.kernels().count());
        let indexes = rows.iter().flat_map(|row| &self.0.indexes[row * width..][..width]);
        let left_out = Vec::from_iter(rows.iter().copied().map(Some));
        self.log_sums(&numbers, &Vec::from_iter(indexes.copied()), Some(&left_out))
    }

    /// The log density in the mapped scale, with no Jacobian, at points that are given as to
    /// [`of_parts`](Self::of_parts).
    ///
    /// # Panics
    ///
    /// It may, unless each point has a valid index for each categorical column.
    pub fn mapped_log_density(&self, numbers: Points, indexes: &[usize]) -> Result<Vec<f64>> {
        self.log_sums(&self.0.kde.checked(numbers)?, indexes, None)
    }
}
