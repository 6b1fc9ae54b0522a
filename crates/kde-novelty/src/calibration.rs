//! The nominal scores that a new point is ranked among: a calibration set's, or else the training
//! rows' own.
//!
//! A calibration row is scored just as a new point is, so the point's rank among them is uniform.
//! That is a split-conformal p-value (Vovk, Gammerman and Shafer, 2005).
//!
//! A training row's score sums over `n - 1` rows and a new point's over `n`. New points are ranked
//! among the rows' leave-one-out *sums*, which are divided by `n` as the whole sample's density is.
//! Had the point joined the sample, all `n + 1` sums would be exchangeable and its rank uniform.
//! Leaving its term out only lowers the rows' sums, so the p-value is conservative. Dividing those
//! sums by `n - 1` would raise them instead, and give too many false alarms on tied data.

use std::borrow::Cow;
use std::sync::Arc;

use kde_core::data::{Sample, with_gaps};
use kde_core::parallel::Cache;

use crate::constants::Constants;
use crate::drawn::Drawn;
use crate::gaps::{self, Reference};
use crate::ranking::{Ranking, Subject, effective_size};
use crate::scale::Scale;
use crate::scorer::Score;
use crate::{Error, Points, Result, TableKde};

/// The densities and their reference scores. With a given threshold the flags need neither the
/// leave-one-out scores nor the ranking, so those are computed on first use.
#[derive(Debug)]
pub(crate) struct Calibration {
    /// The data's own scale, and then the mapped one if any column is skewed.
    pub(crate) scales: Vec<Arc<Scale>>,
    pub(crate) constants: Constants,
    /// The calibration set, unless the model was saved without it.
    pub(crate) held_out: Option<Arc<Sample>>,
    /// The training rows that points are ranked among.
    pub(crate) reference_rows: Vec<usize>,
    /// Those of them that are scored, if not all.
    pub(crate) drawn: Option<Drawn>,
    of_rows: Cache<Ranking>,
    of_set: Cache<Ranking>,
}

/// A point's log density in the data's units, and the score that it is ranked by.
#[derive(Clone, Copy)]
pub(crate) struct Rating {
    pub(crate) log_density: f64,
    pub(crate) score: Score,
}

impl Calibration {
    /// `originals` has the row that each training row is a copy of, and `rate` is the false-alarm
    /// rate that the p-values must resolve.
    pub(crate) fn new(
        densities: Vec<TableKde>,
        originals: Arc<[usize]>,
        held_out: Option<Sample>,
        rate: f64,
    ) -> Result<Self> {
        let constants = Constants::of(&densities[0]);
        let moved =
            held_out.as_ref().map(|set| constants.moved(set.values().into(), set.dimension()));
        let scale = |density| {
            let mut scale = Scale::new(density, Arc::clone(&originals), None);
            scale.held_out = moved.as_ref().map(|set| scale.scorer.at(set)).transpose()?;
            Ok(Arc::new(scale))
        };
        let scales = densities.into_iter().map(scale).collect::<Result<_>>()?;
        Self::of_scales(scales, held_out.map(Arc::new)).drawn_for(rate)
    }

    pub(crate) fn of_scales(scales: Vec<Arc<Scale>>, held_out: Option<Arc<Sample>>) -> Self {
        let density = &scales[0].scorer.density;
        let reference_rows =
            gaps::reference_rows(density.numbers().data(), density.gaps(), density.dimension());
        let (constants, (of_rows, of_set)) = (Constants::of(density), Default::default());
        Self { scales, constants, held_out, reference_rows, drawn: None, of_rows, of_set }
    }

    /// Scores only as many training rows as this false-alarm rate needs.
    pub(crate) fn drawn_for(mut self, rate: f64) -> Result<Self> {
        if self.set_size().is_none() {
            self.drawn = Drawn::of(self.density(), &self.reference_rows, rate)?;
        }
        Ok(self)
    }

    /// The estimate in the data's own scale.
    pub(crate) fn density(&self) -> &TableKde {
        &self.scales[0].scorer.density
    }

    /// The number of rows in the calibration set, if there is one.
    pub(crate) fn set_size(&self) -> Option<usize> {
        self.scales[0].held_out.as_ref().map(Vec::len)
    }

    /// From some points' scores in each scale, the scores that they are ranked by: the mean of the
    /// two log densities, if there are two scales.
    pub(crate) fn combined(&self, scores: &[impl AsRef<[Score]>]) -> Vec<Score> {
        let [own, mapped] = scores else { return scores[0].as_ref().to_vec() };
        let mean = |(own, mapped): (&Score, &Score)| {
            Score::of(own.log_density().midpoint(mapped.log_density() + self.scales[1].offset))
        };
        own.as_ref().iter().zip(mapped.as_ref()).map(mean).collect()
    }

    /// The points, checked, and [moved](Constants::moved) in any constant column.
    pub(crate) fn prepared<'a>(&self, points: Points<'a>) -> Result<Cow<'a, [f64]>> {
        let width = self.density().dimension();
        Ok(self.constants.moved(self.density().checked(points)?, width))
    }

    /// Rates new points. For those with gaps, a p-value under `least_rate` may be rounded up.
    pub(crate) fn rate_points(&self, points: Points, least_rate: f64) -> Result<Vec<Rating>> {
        let values = self.prepared(points)?;
        if values.iter().any(|value| value.is_nan()) {
            let reference = Reference::new(self, Subject::NewPoint, least_rate)?;
            return reference.rate(&values, |pattern| self.rate_complete(&pattern.values));
        }
        self.rate_complete(&values)
    }

    fn rate_complete(&self, values: &[f64]) -> Result<Vec<Rating>> {
        let scores = self.scales.iter().map(|scale| scale.scorer.at(values));
        Ok(self.ratings(&scores.collect::<Result<Vec<_>, _>>()?))
    }

    /// From some points' scores in each scale.
    pub(crate) fn ratings(&self, scores: &[impl AsRef<[Score]>]) -> Vec<Rating> {
        let rating = |(own, score): (&Score, _)| Rating { log_density: own.log_density(), score };
        scores[0].as_ref().iter().zip(self.combined(scores)).map(rating).collect()
    }

    /// Rates each training row under all the others, in the columns that it has.
    pub(crate) fn rate_rows(&self, least_rate: f64) -> Result<Vec<Rating>> {
        let (density, as_filled) = (self.density(), self.left_out()?);
        if density.gaps().is_empty() {
            return Ok(as_filled);
        }
        let values = density.filled_rows();
        let reference = Reference::new(self, Subject::TrainingRow, least_rate)?;
        reference.rate(&with_gaps(&values, density.gaps()), |pattern| {
            Ok(pattern.rows.iter().map(|&row| as_filled[row]).collect())
        })
    }

    /// Rates each training row, as it was filled, under all the others.
    pub(crate) fn left_out(&self) -> Result<Vec<Rating>> {
        let scores = self.scales.iter().map(|scale| scale.left_out());
        Ok(self.ratings(&scores.collect::<Result<Vec<_>, _>>()?))
    }

    /// Gives new points their p-values.
    pub(crate) fn ranking(&self) -> &Ranking {
        let sets =
            Option::<Vec<_>>::from_iter(self.scales.iter().map(|scale| scale.held_out.as_ref()));
        let Some(scores) = sets else { return self.ranking_of_rows() };
        self.of_set.get_or_build(|| {
            let rows = self.combined(&scores).into_iter().map(|score| (score, 1.0));
            Ranking::new(rows.collect(), self.density().numbers().tolerance(), Subject::NewPoint)
        })
    }

    /// Ranks a new point among the training rows' sums.
    pub(crate) fn ranking_of_rows(&self) -> &Ranking {
        self.of_rows.get_or_build(|| {
            let kde = self.density().numbers();
            let as_sum = |((row, weight), score): ((usize, f64), Score)| {
                (score.plus((-kde.data().weight(row)).ln_1p()), weight)
            };
            // A single row cannot be left out. Every point then has the p-value 1.
            let rows = self.reference().unwrap_or_else(|_| vec![((0, 1.0), Score::LOWEST)]);
            Ranking::new(rows.into_iter().map(as_sum).collect(), kde.tolerance(), Subject::NewPoint)
        })
    }

    /// The training rows that points are ranked among: each one's index and weight, and its score
    /// under all the others.
    pub(crate) fn reference(&self) -> Result<Vec<((usize, f64), Score)>> {
        if let Some(drawn) = &self.drawn {
            let scores = self.combined(drawn.scores(&self.scales)?);
            return Ok(drawn.rows.iter().copied().zip(scores).collect());
        }
        let (sample, all) = (self.density().numbers().data(), self.left_out()?);
        Ok(self
            .reference_rows
            .iter()
            .map(|&row| ((row, sample.weight(row)), all[row].score))
            .collect())
    }

    /// Refuses a `rate` that is below the least p-value that the subject can have.
    pub(crate) fn check_size(&self, rate: f64, subject: Subject) -> Result<()> {
        let held_out = self.set_size().filter(|_| subject == Subject::NewPoint);
        let weights =
            self.reference_rows.iter().map(|&row| self.density().numbers().data().weight(row));
        let rows = held_out.map_or_else(|| effective_size(weights), |rows| rows as f64);
        if subject.p_value(0.0, rows) <= rate {
            return Ok(());
        }
        // 1 / rate may round either way, so ask the p-value itself.
        let about = (1.0 / rate).floor() - 1.0;
        let needed = (about + f64::from(Subject::NewPoint.p_value(0.0, about) > rate)) as usize;
        Err(match held_out {
            Some(rows) => Error::TooFewCalibrationRows { alpha: rate, needed, rows },
            None => Error::TooFewRows { alpha: rate, needed, rows },
        })
    }
}
