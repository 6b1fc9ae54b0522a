//! The root search for one quantile. It proposes one trial point at a time, so that many searches
//! can share each sweep.
//!
//! It keeps a bracket around the quantile and narrows it in three stages:
//!
//! 1. Among the [`Landmarks`]. A flat stretch at the wanted level is thus met at its start.
//! 2. At the middle of what is left, which is the natural answer in a gap between two clumps, and
//!    then by the logarithm of the distance from the landmark on the quantile's side. A gap of a
//!    million bandwidths, or an endless tail, takes a few steps.
//! 3. By the secant through the two best trial points, or by bisection after a secant step that did
//!    poorly.

use super::Side;
use super::landmarks::Landmarks;
use super::order::{make_rising, through_sorted};

/// Stage 2 ends when the bracket's ends are within this ratio in their distance from the landmark.
const SAME_SCALE: f64 = 4.0;

/// A secant step must divide the least excess by this, or the next step is a bisection.
const PROGRESS: f64 = 4.0;

/// A secant step whose excess is under this fraction of what is allowed needs no further step.
const POLISHED: f64 = 1.0 / 32.0;

/// Gives the mass on one side of each of some rising points.
type TailMasses<'a> = &'a dyn Fn(Side, &[f64]) -> Vec<f64>;

impl Landmarks {
    /// The quantile of each probability from 0 to 1, found from the tail that it is nearer to.
    /// `tails` gives the mass on one side of each of some rising points.
    ///
    /// If the computed mass at a trial point differs from the target by more than the relative
    /// `tolerance` of `tails`, the sign of that difference is certain. Otherwise the point is
    /// accurate enough to be the quantile.
    pub fn quantiles(&self, probabilities: &[f64], tolerance: f64, tails: TailMasses) -> Vec<f64> {
        through_sorted(probabilities.iter().copied(), |probabilities| {
            let (below, above) =
                probabilities.split_at(probabilities.partition_point(|&p| p <= 0.5));
            let mut quantiles = self.search(Side::Below, below, tolerance, tails);
            quantiles.extend(self.search(Side::Above, above, tolerance, tails));
            make_rising(&mut quantiles);
            quantiles
        })
    }

    /// Runs a search for each probability, with one call of `tails` for each round of trial points.
    fn search(
        &self,
        side: Side,
        probabilities: &[f64],
        tolerance: f64,
        tails: TailMasses,
    ) -> Vec<f64> {
        let start = |&probability: &f64| RootSearch::new(self, probability);
        let mut searches = Vec::from_iter(probabilities.iter().map(start));
        let mut open = Vec::from_iter(searches.iter_mut().zip(probabilities));
        while !open.is_empty() {
            open.retain_mut(|(search, _)| {
                search.advance(self);
                !search.is_done
            });
            let points = open.iter().map(|(search, _)| search.point);
            let masses = through_sorted(points, |points| tails(side, points));
            for ((search, probability), mass) in open.iter_mut().zip(masses) {
                let (below, above) = (**probability, 1.0 - **probability);
                match side {
                    Side::Below => search.record(mass - below, tolerance * below),
                    Side::Above => search.record(above - mass, tolerance * above),
                }
            }
        }
        searches.iter().map(|search| search.point).collect()
    }
}

/// A point, and by how much the CDF there exceeds the wanted probability.
#[derive(Clone, Copy)]
struct Evaluation {
    at: f64,
    excess: f64,
}

#[derive(Clone, Copy)]
enum Stage {
    /// With the index of the first landmark whose guessed level is not too low.
    Landmarks(usize),
    Middle,
    /// With the landmark from which distances are measured.
    Scale(f64),
    Secant,
    Halve,
}

struct RootSearch {
    low: f64,
    high: f64,
    /// The two trial points of least excess, the better first.
    best: [Evaluation; 2],
    stage: Stage,
    /// The next point to try, or at the end the quantile.
    point: f64,
    is_done: bool,
}

impl RootSearch {
    /// Call [`advance`](Self::advance) before the first trial.
    fn new(landmarks: &Landmarks, probability: f64) -> Self {
        let (low, high) = (landmarks.extent.low, landmarks.extent.high);
        let mut best = [
            Evaluation { at: low, excess: -probability },
            Evaluation { at: high, excess: 1.0 - probability },
        ];
        if probability > 0.5 {
            best.reverse();
        }
        let guess = landmarks.marks.partition_point(|mark| mark.level < probability);
        let is_done = probability == 0.0 || probability == 1.0;
        Self { low, high, best, stage: Stage::Landmarks(guess), point: best[0].at, is_done }
    }

    /// Takes the excess at [`point`](Self::point), and ends the search if it is at most `allowed`.
    /// A secant that only just gets there takes one more step, which gains several digits.
    fn record(&mut self, excess: f64, allowed: f64) {
        let (trial, least) = (Evaluation { at: self.point, excess }, self.best[0].excess.abs());
        let may_polish = matches!(self.stage, Stage::Secant) && least > allowed;
        self.is_done = excess.abs() <= allowed * if may_polish { POLISHED } else { 1.0 };
        *(if excess < 0.0 { &mut self.low } else { &mut self.high }) = self.point;
        if excess.abs() <= least {
            self.best = [trial, self.best[0]];
        } else if excess.abs() <= self.best[1].excess.abs() {
            self.best[1] = trial;
        }
        self.stage = match self.stage {
            Stage::Middle => Stage::Scale(if excess < 0.0 { self.high } else { self.low }),
            Stage::Secant if PROGRESS * excess.abs() > least => Stage::Halve,
            Stage::Halve => Stage::Secant,
            stage => stage,
        };
    }

    /// Chooses the next point, or ends the search if the bracket holds no other `f64`.
    fn advance(&mut self, landmarks: &Landmarks) {
        if self.is_done {
            return;
        }
        let (first, last) = (self.low.next_up(), self.high.next_down());
        if first <= last {
            self.point = self.choose(landmarks).max(first).min(last);
        } else {
            self.point = if self.low.is_infinite() { self.low } else { self.high };
            self.is_done = true;
        }
    }

    fn choose(&mut self, landmarks: &Landmarks) -> f64 {
        loop {
            self.stage = match self.stage {
                Stage::Landmarks(guess) => match self.landmark(landmarks, guess) {
                    Some(at) => return at,
                    None if self.low.is_infinite() => Stage::Scale(self.high),
                    None if self.high.is_infinite() => Stage::Scale(self.low),
                    None => Stage::Middle,
                },
                Stage::Scale(landmark) => match self.middle_scale(landmark, landmarks.bandwidth) {
                    Some(at) => return at,
                    None => Stage::Secant,
                },
                Stage::Secant => match self.secant() {
                    Some(at) => return at,
                    None => Stage::Halve,
                },
                Stage::Middle | Stage::Halve => return self.low.midpoint(self.high),
            };
        }
    }

    /// A landmark inside the bracket: the guess, or else one twice as far from it as the last.
    fn landmark(&self, landmarks: &Landmarks, guess: usize) -> Option<f64> {
        let start = landmarks.marks.partition_point(|mark| mark.at <= self.low);
        let end = landmarks.marks.partition_point(|mark| mark.at < self.high);
        let last = end.checked_sub(1).filter(|&last| last >= start)?;
        let index = match guess {
            _ if guess < start => (2 * start - guess - 1).min(start.midpoint(last)),
            _ if guess > last => (2 * last + 1).saturating_sub(guess).max(start.midpoint(last)),
            _ => guess,
        };
        Some(landmarks.marks[index].at)
    }

    /// The point at the geometric mean of the ends' distances, unless those are of one scale.
    /// Toward an infinite end the distance is squared, in bandwidths.
    fn middle_scale(&self, landmark: f64, bandwidth: f64) -> Option<f64> {
        let unit = bandwidth.max(landmark.abs() * f64::EPSILON);
        let [low, high] = [self.low, self.high].map(|end| (end - landmark).abs() + unit);
        let (near, far) = (low.min(high), low.max(high));
        let distance = match far {
            _ if self.low.is_infinite() || self.high.is_infinite() => {
                SAME_SCALE * (near / unit) * near
            }
            _ if far > SAME_SCALE * near && far.is_finite() => near.sqrt() * far.sqrt(),
            _ => return None,
        };
        let offset = distance - unit;
        Some(if landmark <= self.low { landmark + offset } else { landmark - offset })
    }

    /// The step is from the better trial, so a quantile just above a bound at 0 keeps its digits.
    fn secant(&self) -> Option<f64> {
        let [best, other] = self.best;
        let at = best.at + (other.at - best.at) * (best.excess / (best.excess - other.excess));
        (self.low..=self.high).contains(&at).then_some(at)
    }
}
