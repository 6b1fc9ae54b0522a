//! The saved form of a [`NoveltyDetector`]: versioned, apart from the internal types, and checked.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::calibration::Calibration;
use crate::detector::Cut;
use crate::ranking::least_tie;
use crate::{Kde, NoveltyDetector};

#[derive(Serialize, Deserialize)]
enum Record {
    #[serde(rename = "novelty/1")]
    V1(V1),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct V1 {
    density: Kde,
    cut: SavedCut,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum SavedCut {
    Threshold(f64),
    Calibrated {
        alpha: f64,
        /// Each row's leave-one-out log density: `None` for a density of 0, since not every format
        /// can hold an infinity.
        scores: Vec<Option<f64>>,
    },
}

impl V1 {
    fn save(detector: &NoveltyDetector) -> crate::Result<Self> {
        let cut = match detector.cut {
            Cut::Threshold(gamma) => SavedCut::Threshold(gamma),
            Cut::Alpha(alpha) => {
                let saved = |&score: &f64| score.is_finite().then_some(score);
                let scores = detector.left_out()?.iter().map(saved).collect();
                SavedCut::Calibrated { alpha, scores }
            }
        };
        Ok(Self { density: detector.kde().clone(), cut })
    }

    fn restore(self) -> Result<NoveltyDetector, Box<dyn std::error::Error>> {
        let kde = self.density;
        let (cut, calibration) = match self.cut {
            SavedCut::Threshold(gamma) => (Cut::Threshold(gamma), None),
            SavedCut::Calibrated { alpha, scores } => {
                if scores.len() != kde.points().len() {
                    return Err("there is not one score for each row".into());
                }
                let is_possible =
                    |&score: &f64| least_tie(score, kde.tolerance()) <= kde.log_kernel_peak();
                if !scores.iter().flatten().all(is_possible) {
                    return Err("a score is not a log density that this model can have".into());
                }
                let scores = scores.into_iter().map(|score| score.unwrap_or(f64::NEG_INFINITY));
                (Cut::Alpha(alpha), Some(Calibration::new(&kde, Ok(scores.collect()))))
            }
        };
        Ok(NoveltyDetector::new(kde, cut, calibration)?)
    }
}

/// Saves the density and the threshold, or `alpha` with the training rows' scores. A custom kernel
/// is an error.
impl Serialize for NoveltyDetector {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Record::V1(V1::save(self).map_err(ser::Error::custom)?).serialize(serializer)
    }
}

/// Checks everything that `fit` checks, and does not calibrate again.
impl<'de> Deserialize<'de> for NoveltyDetector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Record::V1(record) = Record::deserialize(deserializer)?;
        record.restore().map_err(de::Error::custom)
    }
}
