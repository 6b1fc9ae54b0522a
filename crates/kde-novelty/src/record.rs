//! The saved form of a [`NoveltyDetector`]: versioned, apart from the internal types, and checked.

use std::sync::Arc;

use kde_core::data::Sample;
use kde_core::numeric::least_tie;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::calibration::Calibration;
use crate::detector::Cut;
use crate::drawn::Drawn;
use crate::scale::Scale;
use crate::scorer::Score;
use crate::{Kde, NoveltyDetector, Points, Support, TableKde};

type Fault = Box<dyn std::error::Error>;

#[derive(Serialize, Deserialize)]
enum Record {
    #[serde(rename = "novelty/1")]
    V1(Saved),
    /// It may also have the fields that have a default.
    #[serde(rename = "novelty/2")]
    V2(Saved),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Saved {
    density: TableKde,
    cut: SavedCut,
    /// `None` for a single row, which cannot be left out.
    reference: Option<SavedReference>,
    /// The density and the reference in the mapped scale, if any column is skewed.
    #[serde(default)]
    mapped: Option<(TableKde, Option<SavedReference>)>,
    /// Each training row that is a copy, and the row that it is a copy of.
    #[serde(default)]
    copies: Vec<(usize, usize)>,
    /// The calibration set, one row after another.
    #[serde(default)]
    calibration_rows: Option<Vec<f64>>,
    /// Takes the place of the references where only some training rows were scored.
    #[serde(default)]
    drawn: Option<SavedDrawn>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedDrawn {
    /// Each row's index and weight.
    rows: Vec<(usize, f64)>,
    /// In each scale.
    scores: Vec<SavedScores>,
}

impl SavedDrawn {
    fn restore(self, scales: &[Arc<Scale>]) -> Result<Drawn, Fault> {
        let restore = |(scores, scale): (SavedScores, &Arc<Scale>)| {
            scores.restore(scale.scorer.density.numbers(), f64::INFINITY)
        };
        let scores: Vec<_> =
            self.scores.into_iter().zip(scales).map(restore).collect::<Result<_, _>>()?;
        let is_row = |&(row, weight): &(usize, f64)| {
            row < scales[0].originals.len() && weight > 0.0 && weight <= 1.0
        };
        let is_sound = scores.len() == scales.len()
            && scores.iter().all(|scores| scores.len() == self.rows.len())
            && self.rows.iter().all(is_row);
        is_sound
            .then(|| Drawn::scored(self.rows, scores))
            .ok_or("the drawn rows do not match the model".into())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedCut {
    Alpha(f64),
    Threshold(f64),
}

/// The scores that p-values are ranks among.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedReference {
    TrainingRows(SavedScores),
    CalibrationSet(SavedScores),
}

/// `None` stands for minus infinity, which not every format can hold.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedScores {
    log_densities: Vec<Option<f64>>,
    /// For each density of 0 in turn, the Gaussian log sum that ranks it among the others.
    unreached: Vec<Option<f64>>,
}

impl SavedScores {
    fn save(scores: &[Score]) -> Self {
        let finite = |log: f64| log.is_finite().then_some(log);
        let unreached = |score: &Score| match *score {
            Score::Zero(log) => Some(finite(log)),
            Score::Positive(_) => None,
        };
        Self {
            log_densities: scores.iter().map(|score| finite(score.log_density())).collect(),
            unreached: scores.iter().filter_map(unreached).collect(),
        }
    }

    fn restore(self, kde: &Kde, ceiling: f64) -> Result<Vec<Score>, Fault> {
        let is_possible =
            |log: &f64| log.is_finite() && least_tie(*log, kde.tolerance()) <= ceiling;
        if !self.log_densities.iter().flatten().all(is_possible)
            || !self.unreached.iter().flatten().all(|log| log.is_finite())
        {
            return Err("a score is not a log density that this model can have".into());
        }
        let mut unreached = self.unreached.iter().map(|log| log.map_or(Score::LOWEST, Score::Zero));
        let score = |log: &Option<f64>| log.map(Score::Positive).or_else(|| unreached.next());
        let scores: Option<Vec<Score>> = self.log_densities.iter().map(score).collect();
        match (scores, unreached.next()) {
            (Some(scores), None) if scores.is_empty() => Err("there are no scores".into()),
            (Some(scores), None) => Ok(scores),
            _ => Err("there is not one unreached score for each density of 0".into()),
        }
    }
}

/// An upper bound on the log density: the peak of the narrowest kernel. With a bound or a period a
/// kernel overlaps its own images, so there is no such bound.
fn log_density_ceiling(kde: &Kde) -> f64 {
    if kde.supports().iter().any(|support| *support != Support::Unbounded) {
        return f64::INFINITY;
    }
    let narrowest = kde.factors().into_iter().flatten().copied().fold(1.0, f64::min);
    kde.log_kernel_peak() - kde.dimension() as f64 * narrowest.ln()
}

impl SavedReference {
    fn save(scale: &Scale) -> Option<Self> {
        match &scale.held_out {
            Some(scores) => Some(Self::CalibrationSet(SavedScores::save(scores))),
            None => scale.left_out().ok().map(SavedScores::save).map(Self::TrainingRows),
        }
    }

    fn restore(
        saved: Option<Self>,
        density: TableKde,
        originals: &Arc<[usize]>,
    ) -> Result<Scale, Fault> {
        let kde = density.numbers();
        let mut scale = Scale::new(density.clone(), Arc::clone(originals), None);
        let ceiling = log_density_ceiling(kde);
        match saved {
            Some(Self::CalibrationSet(scores)) => {
                scale.held_out = Some(scores.restore(kde, ceiling)?)
            }
            Some(Self::TrainingRows(scores)) => {
                // A fold's bandwidth may be narrower than the model's by any factor.
                let scores = scores.restore(
                    kde,
                    if scale.leaves_out_single_rows() { ceiling } else { f64::INFINITY },
                )?;
                if scores.len() != originals.len() {
                    return Err("there is not one score for each row".into());
                }
                scale = Scale::new(density, Arc::clone(originals), Some(scores));
            }
            None => {}
        }
        Ok(scale)
    }
}

impl Saved {
    fn save(detector: &NoveltyDetector) -> Self {
        let Calibration { scales, held_out, drawn, .. } = &*detector.calibration;
        let drawn = drawn.as_ref().and_then(|drawn| {
            let scores = drawn.scores(scales).ok()?.iter().map(|scores| SavedScores::save(scores));
            Some(SavedDrawn { rows: drawn.rows.clone(), scores: scores.collect() })
        });
        let reference =
            |scale: &Scale| drawn.is_none().then(|| SavedReference::save(scale)).flatten();
        let rows = scales[0].originals.iter().copied().enumerate();
        Self {
            density: detector.density().clone(),
            cut: match detector.cut {
                Cut::Alpha(alpha) => SavedCut::Alpha(alpha),
                Cut::Threshold(gamma) => SavedCut::Threshold(gamma),
            },
            reference: reference(&scales[0]),
            mapped: scales.get(1).map(|scale| (scale.scorer.density.clone(), reference(scale))),
            copies: rows.filter(|(row, original)| row != original).collect(),
            calibration_rows: held_out.as_ref().map(|set| set.values().to_vec()),
            drawn,
        }
    }

    fn restore(self) -> Result<NoveltyDetector, Fault> {
        let cut = match self.cut {
            SavedCut::Alpha(alpha) => Cut::Alpha(alpha),
            SavedCut::Threshold(gamma) => Cut::Threshold(gamma),
        };
        let (rows, width) = (self.density.rows(), self.density.dimension());
        let mut originals = Vec::from_iter(0..rows);
        for (row, original) in self.copies {
            *originals
                .get_mut(row)
                .filter(|_| original < row)
                .ok_or("a copy is of no earlier row")? = original;
        }
        if originals.iter().any(|&original| originals[original] != original) {
            return Err("a copy is of another copy".into());
        }
        let originals: Arc<[usize]> = originals.into();
        let mut scales: Vec<Arc<Scale>> = Vec::new();
        for (density, reference) in [(self.density, self.reference)].into_iter().chain(self.mapped)
        {
            if (density.numbers().data().len(), density.rows(), density.dimension())
                != (rows, rows, width)
            {
                return Err("the densities are not of the same rows".into());
            }
            scales.push(Arc::new(SavedReference::restore(reference, density, &originals)?));
        }
        let set = self
            .calibration_rows
            .map(|values| Sample::new(Points::from_row_major(&values, width)?, None));
        let set = set.transpose()?.map(Arc::new);
        let size = scales[0].held_out.as_ref().map(Vec::len);
        if scales.iter().any(|scale| scale.held_out.as_ref().map(Vec::len) != size)
            || set.as_ref().is_some_and(|set| Some(set.len()) != size)
        {
            return Err("there is not one score for each calibration row".into());
        }
        let mut calibration = Calibration::of_scales(scales, set);
        calibration.drawn =
            self.drawn.map(|drawn| drawn.restore(&calibration.scales)).transpose()?;
        Ok(NoveltyDetector::new(calibration.into(), cut)?)
    }
}

/// Saves the densities, `alpha` or the threshold, any calibration set, and the scores that p-values are ranks among. A
/// custom kernel is an error.
impl Serialize for NoveltyDetector {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Record::V2(Saved::save(self)).serialize(serializer)
    }
}

/// Checks the density, the settings and the scores, and does not calibrate again.
impl<'de> Deserialize<'de> for NoveltyDetector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (Record::V1(record) | Record::V2(record)) = Record::deserialize(deserializer)?;
        record.restore().map_err(de::Error::custom)
    }
}
