//! The checked, owned rows and weights behind a model.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use kde_engine::Sources;
use kde_engine::parallel::Cache;

use crate::types::wrapped;
use crate::{Error, Place, Points, Result, Support, Weights};

/// Finite rows, of which at least one has a positive weight.
///
/// It dereferences to the engine's [`Sources`], whose methods give the rows, their normalised
/// weights and each column's range. [`Settings::check`](crate::Settings::check) makes one.
#[derive(Debug)]
pub struct Sample {
    pub(crate) sources: Arc<Sources>,
    /// If these rows are a subsample, the effective size of the whole sample divided by theirs.
    /// Otherwise 1.
    pub(crate) size_ratio: f64,
    /// One for each column after [`Settings::check`](crate::Settings::check), which every fit goes
    /// through. It is empty in a sample made by [`new`](Self::new) alone.
    pub(crate) supports: Vec<Support>,
    cumulative_weights: Cache<Vec<f64>>,
    /// The order in which [`subsample`](Self::subsample) gives random numbers to the rows.
    pub(super) sorted_rows: Cache<Vec<usize>>,
}

impl Sample {
    /// Checks and copies the rows and their weights.
    pub fn new(points: Points, weights: Option<&Weights>) -> Result<Self> {
        if points.is_empty() {
            return Err(Error::NoRows);
        }
        points.check_shape()?;
        let (values, dimension) = (points.to_row_major(), points.dimension());
        let sources = match weights.cloned() {
            Some(Weights { values, .. }) if values.len() != points.len() => {
                return Err(Error::WeightCount { weights: values.len(), rows: points.len() });
            }
            Some(Weights { values: logs, are_logs: true }) => {
                Sources::with_log_weights(&values, dimension, logs)
            }
            weights => Sources::new(&values, dimension, weights.map(|weights| weights.values)),
        };
        let (supports, cumulative_weights, sorted_rows) = Default::default();
        let sources = sources?.into();
        Ok(Self { sources, size_ratio: 1.0, supports, cumulative_weights, sorted_rows })
    }

    /// Checks the rows of positive weight against the bounds, and wraps all rows into the periods.
    pub(crate) fn within(self, supports: Vec<Support>) -> Result<Self> {
        if let Some(place) = Place::of(&supports) {
            self.check_angles(place)?;
        }
        for (column, &support) in supports.iter().enumerate() {
            let (low, high) = self.range(column);
            if support.is_periodic() || (support.contains(low) && support.contains(high)) {
                continue;
            }
            let mut values = self.counted_rows().map(|row| (row, self.row(row)[column]));
            if let Some((row, value)) = values.find(|&(_, value)| !support.contains(value)) {
                return Err(Error::OutsideSupport { row, column, value, support });
            }
        }
        let sample = match wrapped(&supports, self.values()) {
            Cow::Borrowed(_) => self,
            Cow::Owned(values) => {
                Self::new(Points::whole_rows(&values, supports.len()), self.weights().as_ref())?
            }
        };
        Ok(Self { supports, ..sample })
    }

    fn check_angles(&self, place: Place) -> Result<()> {
        let (column, turn) = (place.longitude, place.sphere.turn());
        let outermost = |column| self.range(column).1.max(-self.range(column).0);
        if outermost(place.latitude) > turn / 4.0 || self.weights_with_zeros().is_some() {
            place.checked(self.values().into(), self.dimension())?;
        }
        let rows = self.counted_rows().take_while(|_| outermost(column) > turn);
        match rows.map(|row| (row, self.row(row)[column])).find(|found| found.1.abs() > turn) {
            Some((row, value)) => Err(Error::InvalidLongitude { row, column, value }),
            None => Ok(()),
        }
    }

    /// Wraps a longitude to the rows' convention: 0 to 360 degrees if any row's is over 180, and
    /// otherwise -180 to 180.
    pub fn own_longitude(&self, place: Place, longitude: f64) -> f64 {
        let turn = place.sphere.turn();
        let start = if self.range(place.longitude).1 > turn / 2.0 { 0.0 } else { -turn / 2.0 };
        Support::Periodic { start, end: start + turn }.fold(longitude)
    }

    /// The same rows and weights, with other values, which must be finite.
    pub(crate) fn with_values(&self, values: &[f64], width: usize) -> Self {
        Self::new(Points::whole_rows(values, width), self.weights().as_ref())
            .expect("the values are finite, and the weights were checked")
    }

    /// The same sample with the weight 0 on all rows but these.
    pub fn only(&self, rows: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut weights = vec![0.0; self.len()];
        rows.into_iter().for_each(|row| weights[row] = self.raised_weight(row));
        Self::new(self.points(), Some(&weights.into()))
    }

    /// The rows, in the order given.
    pub fn points(&self) -> Points<'_> {
        Points::whole_rows(self.values(), self.dimension())
    }

    /// The weights as given, for fitting another model.
    pub fn weights(&self) -> Option<Weights> {
        let logs = self.given_log_weights().cloned().map(Weights::from_logs);
        logs.or_else(|| self.given_weights().map(Weights::from))
    }

    /// The effective size that a bandwidth is chosen for.
    pub(crate) fn whole_size(&self) -> f64 {
        self.size_ratio * self.effective_size()
    }

    /// With weights, the sum of the normalised weights up to and including each row.
    pub(crate) fn cumulative_weights(&self) -> Option<&[f64]> {
        let add = |sum: &mut f64, row| {
            *sum += self.weight(row);
            Some(*sum)
        };
        let build = || (0..self.len()).scan(0.0, add).collect();
        self.given_weights().map(|_| &self.cumulative_weights.get_or_build(build)[..])
    }
}

impl Deref for Sample {
    type Target = Sources;

    #[inline]
    fn deref(&self) -> &Sources {
        &self.sources
    }
}
