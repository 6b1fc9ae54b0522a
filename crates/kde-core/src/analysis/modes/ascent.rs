//! Gradient ascent to a stationary point, by limited-memory BFGS (Liu and Nocedal, 1989) with a
//! trust radius. Many ascents advance together, so that each round is one call to the engine.

use super::log_density::{Iterate, LogDensity, Vector, length};

/// The curvature is estimated from this many of the latest steps.
const MEMORY: usize = 5;

/// Few ascents take 50 steps, but one from the far end of the Cauchy kernel's tail takes most of
/// these.
const MOST_STEPS: usize = 4000;

/// Where the log density is not concave, each step is this many times as long as the last.
const EXPANSION: f64 = 4.0;

/// Ascents run in batches of about this many coordinates, which bounds their memory.
const BATCH_VALUES: usize = 1 << 19;

/// One ascent in progress.
pub(super) struct Ascent {
    /// Its position among the starts.
    pub(super) index: usize,
    pub(super) iterate: Iterate,
    /// The step to try next.
    pub(super) step: Vector,
    /// The trust radius: the longest step allowed, as a multiple of [`LogDensity::safe_step`].
    radius: f64,
    /// The latest steps `s`, each with the decrease `y` in the gradient over it, and `s . y`.
    history: Vec<(Vector, Vector, f64)>,
}

/// Ascends from each start. Returns the index and the end of each ascent that `goes_on` did not
/// stop.
pub(super) fn ascend(
    density: &LogDensity,
    starts: Vec<Iterate>,
    mut goes_on: impl FnMut(&Ascent) -> bool,
) -> Vec<(usize, Iterate)> {
    let (mut ends, mut batch) = (Vec::new(), Vec::new());
    let (size, mut waiting) =
        (BATCH_VALUES.div_ceil(density.kde.dimension()), starts.into_iter().enumerate());
    while waiting.len() > 0 {
        for (index, iterate) in waiting.by_ref().take(size) {
            match is_stationary(density, &iterate) {
                true => ends.push((index, iterate)),
                false => batch.push(Ascent::new(density, index, iterate)),
            }
        }
        for _ in 0..MOST_STEPS {
            if batch.is_empty() {
                break;
            }
            let mut points = Vec::new();
            batch.iter().for_each(|ascent| {
                density.push_step(&ascent.iterate, ascent.step.clone(), &mut points)
            });
            let trials = density.evaluate(&points);
            for (mut ascent, trial) in std::mem::take(&mut batch).into_iter().zip(trials) {
                if !ascent.advance(density, trial) {
                    ends.push((ascent.index, ascent.iterate));
                } else if goes_on(&ascent) {
                    batch.push(ascent);
                }
            }
        }
        ends.extend(batch.drain(..).map(|ascent| (ascent.index, ascent.iterate)));
    }
    ends
}

fn is_stationary(density: &LogDensity, iterate: &Iterate) -> bool {
    !iterate.value.is_finite()
        || length(&iterate.gradient) * iterate.scale <= density.kde.tolerance()
}

impl Ascent {
    fn new(density: &LogDensity, index: usize, iterate: Iterate) -> Self {
        let mut ascent =
            Self { index, iterate, step: Vector::zeros(0), radius: 1.0, history: Vec::new() };
        ascent.choose_step(density, 0.0);
        ascent
    }

    /// Moves to the end of the step if that is uphill. Returns whether there is further to go.
    fn advance(&mut self, density: &LogDensity, trial: Iterate) -> bool {
        self.step = density.step_between(&self.iterate, &trial);
        let (taken, safe_step) = (length(&self.step), density.safe_step(&self.iterate));
        if !taken.is_finite() || taken <= f64::EPSILON.sqrt() * density.kde.tolerance() * safe_step
        {
            return false;
        }
        let (before, after) =
            (self.iterate.gradient.dot(&self.step), trial.gradient.dot(&self.step));
        let is_concave = after < before && trial.value.is_finite();
        if is_concave {
            self.history.drain(..self.history.len().saturating_sub(MEMORY - 1));
            self.history.push((
                self.step.clone(),
                &self.iterate.gradient - &trial.gradient,
                before - after,
            ));
        }
        // Near a mode, the change in the log density is smaller than its error, but the gradients
        // at the two ends of the step still show whether it rose.
        let (rise, noise) = (trial.value - self.iterate.value, density.noise(self.iterate.value));
        let is_uphill = rise > noise || (rise >= -noise && before + after > 0.0);
        // The radius may grow past 1 only while the log density is nearly linear along the steps.
        let is_even =
            (0.75 * before..=1.5 * before).contains(&after) && rise >= 0.75 * before - noise;
        self.radius = match is_uphill {
            true if is_even => self.radius.max(2.0 * taken / safe_step),
            true => (2.0 * self.radius).min(1.0),
            false => 0.5 * taken / safe_step,
        };
        if is_uphill {
            self.iterate = trial;
        }
        self.choose_step(density, if is_concave || !is_uphill { 0.0 } else { EXPANSION * taken });
        !is_stationary(density, &self.iterate)
    }

    /// Sets the next step by the two-loop recursion of L-BFGS. The step is at least `least` long,
    /// if the trust radius allows.
    fn choose_step(&mut self, density: &LogDensity, least: f64) {
        let (mut step, mut parts) = (self.iterate.gradient.clone(), [0.0; MEMORY]);
        for ((taken, fall, product), part) in self.history.iter().zip(&mut parts).rev() {
            *part = taken.dot(&step) / product;
            step.axpy(-*part, fall, 1.0);
        }
        // The initial inverse Hessian is `root^2`. It is applied as two factors, since far out
        // their product may overflow.
        let root = match self.history.last() {
            Some((_, fall, product)) => product.sqrt() / length(fall),
            None => self.iterate.scale,
        };
        step.apply(|x| *x = *x * root * root);
        for ((taken, fall, product), part) in self.history.iter().zip(parts) {
            step.axpy(part - fall.dot(&step) / product, taken, 1.0);
        }
        let size = length(&step);
        self.step =
            step / size * size.max(least).min(self.radius * density.safe_step(&self.iterate));
    }
}
