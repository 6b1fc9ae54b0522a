//! The terms of a composed density, each evaluated only as far down as it can matter.

use super::{Call, Estimate, FLOOR_SHARE, NEGLECT_SHARE, Part};
use crate::engine::{BATCH, Scale};
use crate::{Engine, log_sum_exp};

/// The first guess at a floor, as a part of one row's peak: low enough for most points near the
/// rows, and high enough for a lattice to vouch for every term.
const FIRST_FLOOR: f64 = 1e-3;

impl Estimate {
    /// At each point itself, the log of the sum of all parts' densities.
    pub(super) fn own_terms(&self, call: Call) -> Vec<f64> {
        if let [part] = &self.parts[..] {
            let mut logs = part.engines.evaluate(&self.queries(0, call), Scale::Log);
            logs.iter_mut().for_each(|log| *log += part.log_mass);
            return logs;
        }
        // Sums and the floor are relative to the highest part.
        let log_unit = self.parts.iter().map(Part::log_unit).fold(f64::MIN, f64::max);
        let height = |part: &Part| (part.log_unit() - log_unit).exp();
        let row_peaks =
            self.parts.iter().map(|part| height(part) / part.model().sample.len() as f64);
        let floor = FIRST_FLOOR * row_peaks.fold(0.0, f64::max);

        let mut sums = vec![0.0; call.points.len() / self.dimension()];
        for (at, part) in self.parts.iter().enumerate() {
            let height = height(part);
            let queries = self.queries(at, call).with_floors(vec![floor / height; sums.len()]);
            let terms = part.engines.evaluate(&queries, Scale::Sum);
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += height * term);
        }

        // Where the guess was too high, the first sum less its error gives a floor that is not.
        let (floors, tolerance) = (floor * self.parts.len() as f64, self.definition.tolerance);
        let low =
            Vec::from_iter((0..sums.len()).filter(|&query| FLOOR_SHARE * sums[query] < floors));
        let least =
            |&query: &usize| (sums[query] - tolerance * floors).max(0.0) / (1.0 + tolerance);
        let log_floors =
            low.iter().map(|query| (least(query) * self.floor_share()).ln() + log_unit);
        let log_floors = Vec::from_iter(log_floors);

        let mut logs = Vec::from_iter(sums.iter().map(|sum| sum.ln() + log_unit));
        low.iter().for_each(|&query| logs[query] = f64::NEG_INFINITY);
        for (at, part) in self.parts.iter().enumerate().filter(|_| !low.is_empty()) {
            let floors = log_floors.iter().map(|log| (log - part.log_unit()).exp()).collect();
            let queries = self.queries(at, call).select(&low).with_floors(floors);
            for (&query, term) in low.iter().zip(part.engines.evaluate(&queries, Scale::Log)) {
                logs[query] = log_sum_exp([logs[query], term + part.log_mass]);
            }
        }
        logs
    }

    /// Calls `add` with a point's index and the log of a term, for the images of each point in the
    /// supports. Errors are relative to `exp(log_least)`.
    pub(super) fn image_terms(
        &self,
        call: Call,
        log_least: &[f64],
        mut add: impl FnMut(usize, f64),
    ) {
        let dimension = self.dimension();
        let log_floor_share = self.floor_share().ln();
        let log_neglect =
            (NEGLECT_SHARE * self.definition.tolerance / self.parts.len() as f64).ln();
        for (at, part) in self.parts.iter().enumerate() {
            let Ok(images) = self.images(part) else { continue };
            // A lattice that served the points is built already.
            let has_lattice =
                part.engines.plan(&self.queries(at, Call::at(call.points))) == Engine::Lattice;
            let (mut points, mut owners, mut floors) = (Vec::new(), Vec::new(), Vec::new());
            for (query, point) in call.points.chunks(dimension).enumerate() {
                let log_least = log_least[query] - part.log_unit();
                if self.definition.contains(point) {
                    images.list(point, log_least + log_neglect, &mut points);
                }
                let count = points.len() / dimension - owners.len();
                if count > 0 {
                    owners.resize(owners.len() + count, query);
                    floors.resize(owners.len(), (log_least + log_floor_share).exp() / count as f64);
                }
                if points.len() < BATCH && (query + 1) * dimension < call.points.len() {
                    continue;
                }
                let rows =
                    call.left_out.map(|rows| Vec::from_iter(owners.iter().map(|&at| rows[at])));
                let batch = Call { points: &points, left_out: rows.as_deref() };
                let queries = self.queries(at, batch).with_floors(std::mem::take(&mut floors));
                let engine = has_lattice.then_some(Engine::Lattice);
                let terms = part.engines.evaluate_on(engine, &queries, Scale::Log);
                owners
                    .drain(..)
                    .zip(terms)
                    .for_each(|(query, term)| add(query, term + part.log_mass));
                points.clear();
            }
        }
    }

    /// One part's floors, as a part of the density.
    fn floor_share(&self) -> f64 {
        FLOOR_SHARE / self.parts.len() as f64
    }
}
