//! The settings that the four builders share, and the one check of a sample against them.

use std::collections::{BTreeMap, BTreeSet};

use crate::data::{Filled, Sample, Table};
use crate::types::{DEFAULT_TOLERANCE, TOLERANCES};
use crate::{Adaptive, Bandwidth, Error, Kernel, Place, Points, Result, Support, Weights};

/// What a density, a classifier, a clustering and a novelty detector are all fitted with.
///
/// Each builder has a setter for each field, and takes them all at once with `settings`. A field
/// that is `None` leaves the choice to the builder's task.
///
/// ```
/// use kde_core::{Kde, Settings};
///
/// let mut settings = Settings::default();
/// settings.bandwidth = Some(2.0.into());
/// assert_eq!(Kde::builder().settings(settings).fit(&[0.0])?.bandwidth().per_axis(), [2.0]);
/// # Ok::<(), kde_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The kernel's shape.
    pub kernel: Option<Kernel>,
    /// The kernel's width, or the rule that chooses it.
    pub bandwidth: Option<Bandwidth>,
    /// One relative weight for each row.
    pub weights: Option<Weights>,
    /// The bounds or periods of some columns, or their parts in a [`Place`], by their indexes from
    /// 0.
    pub supports: BTreeMap<usize, Support>,
    /// The indexes of the columns that hold categories. A bandwidth is for the other columns.
    pub categorical: BTreeSet<usize>,
    /// Each row's multiple of the bandwidth.
    pub adaptive: Option<Adaptive>,
    /// The relative error allowed in each density.
    pub tolerance: f64,
}

impl Default for Settings {
    fn default() -> Self {
        let (kernel, bandwidth, weights, supports, categorical, adaptive) = Default::default();
        Self {
            kernel,
            bandwidth,
            weights,
            supports,
            categorical,
            adaptive,
            tolerance: DEFAULT_TOLERANCE,
        }
    }
}

impl Settings {
    /// Checks the rows, and every setting but the kernel and the bandwidth. It returns a copy of
    /// the rows, with periodic columns wrapped.
    pub fn check(&self, points: Points) -> Result<Sample> {
        match self.categorical.first() {
            Some(&column) => Err(Error::Categorical { column }),
            None => self.check_values(points),
        }
    }

    /// Like [`check`](Self::check), for rows that may have categories, and NaN for a gap.
    pub fn check_table(&self, points: Points) -> Result<Table> {
        let is_bounded =
            |column: &&usize| self.supports.get(column).is_some_and(|of| of.has_images());
        if let Some(&column) = self.categorical.iter().find(is_bounded) {
            return Err(Error::CategoricalSupport { column });
        }
        let (sample, gaps) = match self.check_values(points) {
            Err(error) if error.is_gap() => self.check_with_gaps(points)?,
            checked => (checked?, Vec::new()),
        };
        let (columns, mut is_categorical) = (sample.dimension(), vec![false; sample.dimension()]);
        for &column in &self.categorical {
            *is_categorical.get_mut(column).ok_or(Error::NoSuchColumn { column, columns })? = true;
        }
        Ok(Table { sample: sample.into(), gaps, is_categorical, originals: Default::default() })
    }

    /// The sample with some other value of its column in each gap, and the gaps' positions.
    fn check_with_gaps(&self, points: Points) -> Result<(Sample, Vec<usize>)> {
        let (width, supports) = (points.dimension(), self.checked_supports(points.dimension())?);
        let mut values = points.checked_with_gaps(width)?;
        if let Some(place) = Place::of(&supports) {
            values = place.checked(values, width)?;
        }
        let mut values = values.into_owned();
        let counts = |row: usize| {
            self.weights
                .as_ref()
                .is_none_or(|all| all.are_logs || all.values.get(row) != Some(&0.0))
        };
        let stand_in = |(column, support): (usize, &Support)| {
            let mut cells = (0..points.len())
                .filter(|&row| counts(row))
                .map(|row| values[row * width + column]);
            let found = cells.find(|&value| {
                !value.is_nan() && (support.is_periodic() || support.contains(value))
            });
            found.unwrap_or(0f64.clamp(support.ends().0, support.ends().1))
        };
        let stand_ins = Vec::from_iter(supports.iter().enumerate().map(stand_in));
        let gaps = Vec::from_iter((0..values.len()).filter(|&at| values[at].is_nan()));
        gaps.iter().for_each(|&at| values[at] = stand_ins[at % width]);
        Ok((self.check_values(Points::whole_rows(&values, width))?, gaps))
    }

    /// The settings for a filled table's rows, in these of its numeric columns. Any columns that
    /// are added after those are unbounded.
    pub fn for_filled(&self, filled: &Filled, numeric: &[usize]) -> Self {
        let mut settings = Self { categorical: BTreeSet::new(), ..self.clone() };
        let support = |(at, column)| Some((at, *self.supports.get(column)?));
        settings.supports = numeric.iter().enumerate().filter_map(support).collect();
        if filled.fractions.iter().any(|&fraction| fraction != 1.0) {
            let weight = |row: usize| self.weights.as_ref().map_or(1.0, |all| all.of_row(row));
            let weights =
                filled.rows.iter().zip(&filled.fractions).map(|(&row, part)| weight(row) * part);
            settings.weights = Some(Vec::from_iter(weights).into());
        }
        if let Some(Adaptive::Factors(factors)) = &mut settings.adaptive {
            *factors = filled.rows.iter().map(|&row| factors[row]).collect();
        }
        settings
    }

    fn check_values(&self, points: Points) -> Result<Sample> {
        if !TOLERANCES.contains(&self.tolerance) {
            return Err(Error::InvalidTolerance { value: self.tolerance });
        }
        let sample = Sample::new(points, self.weights.as_ref())?;
        self.adaptive.iter().try_for_each(|adaptive| adaptive.check(sample.len()))?;
        sample.within(self.checked_supports(points.dimension())?)
    }

    /// Each column's support, if all are valid and any longitude has its latitude.
    fn checked_supports(&self, columns: usize) -> Result<Vec<Support>> {
        let mut supports = vec![Support::Unbounded; columns];
        for (&column, &support) in &self.supports {
            if !support.is_valid() {
                return Err(Error::InvalidSupport { column, support });
            }
            *supports.get_mut(column).ok_or(Error::NoSuchColumn { column, columns })? = support;
        }
        let place = Place::of(&supports).map(Place::columns);
        let is_stray = |column: &usize| {
            supports[*column].sphere().is_some() && !place.is_some_and(|both| both.contains(column))
        };
        (0..columns).find(is_stray).map_or(Ok(()), |column| Err(Error::HalfPlace { column }))?;
        Ok(supports)
    }
}

/// Writes a setter for each of the [`Settings`], inside the `impl` of a builder that keeps them in
/// its field `settings`. They are inherent methods, so that calling one needs no trait in scope.
#[macro_export]
macro_rules! setters {
    () => {
        /// Replaces all the settings that the four builders share.
        pub fn settings(mut self, settings: $crate::Settings) -> Self {
            self.settings = settings;
            self
        }

        /// The kernel's shape: a built-in one or a `Profile`.
        pub fn kernel(mut self, kernel: impl Into<$crate::Kernel>) -> Self {
            self.settings.kernel = Some(kernel.into());
            self
        }

        /// The kernel's width, or the rule that chooses it.
        pub fn bandwidth(mut self, bandwidth: impl Into<$crate::Bandwidth>) -> Self {
            self.settings.bandwidth = Some(bandwidth.into());
            self
        }

        /// One relative weight for each row. A row of weight 0 has no effect on the density.
        pub fn weights(mut self, weights: impl AsRef<[f64]>) -> Self {
            self.settings.weights = Some(weights.into());
            self
        }

        /// Bounds for a column, such as `0.0..` or `0.0..=1.0`, or its period. Columns count from
        /// 0.
        pub fn support(mut self, column: usize, support: impl Into<$crate::Support>) -> Self {
            self.settings.supports.insert(column, support.into());
            self
        }

        /// Makes these two columns, from 0, a place on the Earth in degrees. Its bandwidth is then
        /// in km, and densities are per km^2.
        pub fn geographic(self, longitude: usize, latitude: usize) -> Self {
            self.support(longitude, $crate::Support::Longitude($crate::Sphere::Earth))
                .support(latitude, $crate::Support::Latitude($crate::Sphere::Earth))
        }

        /// The columns, from 0, that hold categories. Each distinct number in one is a category.
        pub fn categorical(mut self, columns: impl IntoIterator<Item = usize>) -> Self {
            self.settings.categorical = columns.into_iter().collect();
            self
        }

        /// Gives each row its own multiple of the bandwidth.
        pub fn adaptive(mut self, adaptive: impl Into<$crate::Adaptive>) -> Self {
            self.settings.adaptive = Some(adaptive.into());
            self
        }

        /// The relative error allowed in each density. A looser one is faster.
        pub fn tolerance(mut self, tolerance: f64) -> Self {
            self.settings.tolerance = tolerance;
            self
        }
    };
}
