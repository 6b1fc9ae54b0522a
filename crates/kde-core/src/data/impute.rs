//! Fills a table's gaps from near rows: hot-deck imputation (Andridge and Little, 2010).
//!
//! A gap takes the value of a *donor*, the nearest of some random rows that have its column. So a
//! filled value keeps to the column's bounds, rounding and categories, and the values of many gaps
//! are spread as the column is among such rows. A row's gaps are filled in turn, each given the
//! earlier ones.
//!
//! Nearness counts only the columns that predict the missing one, as Tutz and Ramzan (2015) advise.
//! How well one does is measured as in Chatterjee (2021): sort the rows by it, and see how much
//! neighbours then differ in the missing column. That finds curved relations, and serves
//! categories.
//!
//! Where a few values must fill many gaps, each would become a point mass, so each draw gets
//! [`Noise`].
//!
//! A density and a classifier make up to four filled copies of a row, which share its weight. A
//! rule chooses the bandwidth from the rows with the fewest gaps, since a filled row lies close to
//! its donor.

use rand::RngExt;

use super::bootstrap::Noise;
use super::{Sample, Table, internal_rng, winsorised_residuals};
use crate::parallel;

/// A donor is chosen among one in this many of the rows that have the column, so it is about as
/// near as the fourth nearest row, and different draws find different donors.
const THINNING: usize = 4;

/// The budget of donors to look at for all gaps in one draw: about a fifth of a second. Each gap
/// gets at least `LEAST_DONORS` all the same.
const MOST_DONORS: usize = 1 << 23;
const LEAST_DONORS: usize = 64;

/// The most filled copies of a row, and the most rows that the further copies may add. Where more
/// rows have gaps, the noise of single draws averages out.
const MOST_DRAWS: usize = 4;
const MOST_ADDED_ROWS: usize = 6000;

/// The rows on which the columns are compared.
const PILOT_ROWS: usize = 2048;

/// The most columns that count in a distance, and how far away in a wide table they are looked for.
const MOST_PREDICTORS: usize = 8;
const FARTHEST_PREDICTOR: usize = 128;

/// A table whose gaps are filled. Its first rows are the table's. After them come any further
/// copies of the rows that had gaps, which hold other draws.
#[derive(Clone, Debug)]
pub struct Filled {
    /// One row after another.
    pub values: Vec<f64>,
    /// The table's row that each stands for.
    pub rows: Vec<usize>,
    /// The fraction of that row's weight that each has.
    pub fractions: Vec<f64>,
}

impl Table {
    /// How many times to fill each row's gaps: 4, or fewer if the copies would add over 6000 rows.
    pub fn draws(&self) -> usize {
        let rows = self.gaps.chunk_by(|a, b| a / self.dimension() == b / self.dimension());
        let counted = rows.filter(|gaps| self.sample.weight(gaps[0] / self.dimension()) > 0.0);
        (1 + MOST_ADDED_ROWS / counted.count().max(1)).min(MOST_DRAWS)
    }

    /// Fills each row's gaps `draws` times, which makes as many copies of it that share its weight.
    /// Given each row's stratum, such as its class, a row's donors are from its own if possible.
    /// There must be at least one draw.
    pub fn filled(&self, draws: usize, strata: Option<&[usize]>) -> Filled {
        let (len, width) = (self.sample.len(), self.dimension());
        let values = self.sample.values().to_vec();
        let mut filled = Filled { values, rows: (0..len).collect(), fractions: vec![1.0; len] };
        if self.gaps.is_empty() {
            return filled;
        }
        let deck = Deck::new(self, strata);
        let by_row = Vec::from_iter(self.gaps.chunk_by(|a, b| a / width == b / width));
        let drawn = parallel::map(true, by_row.chunks(256), |rows| {
            Vec::from_iter(rows.iter().map(|gaps| deck.draw(gaps, draws)))
        });
        for (gaps, copies) in by_row.iter().zip(drawn.into_iter().flatten()) {
            let (row, fraction) = (gaps[0] / width, (draws as f64).recip());
            filled.values[row * width..][..width].copy_from_slice(&copies[..width]);
            filled.values.extend(&copies[width..]);
            filled.fractions[row] = fraction;
            filled.rows.extend(std::iter::repeat_n(row, draws - 1));
            filled.fractions.resize(filled.rows.len(), fraction);
        }
        filled
    }

    /// Like [`filled`](Self::filled) with no strata, but a row with no value at all has no weight,
    /// since it says nothing of a density.
    pub fn filled_for_density(&self, draws: usize) -> Filled {
        let (mut filled, width) = (self.filled(draws, None), self.dimension());
        let mut counts = vec![0; self.sample.len()];
        self.gaps.iter().for_each(|at| counts[at / width] += 1);
        for (fraction, &row) in filled.fractions.iter_mut().zip(&filled.rows) {
            *fraction = if counts[row] == width { 0.0 } else { *fraction };
        }
        filled
    }
}

/// The donors, and what it takes to choose among them.
struct Deck<'a> {
    table: &'a Table,
    strata: Option<&'a [usize]>,
    /// The table's values, with each numeric column in its standard deviations.
    scaled: Vec<f64>,
    /// For each column, the rows that have it, in a random order: all of them, then each stratum's.
    donors: Vec<Vec<Vec<usize>>>,
    /// For each column, the others that count in the distance, with their weights.
    predictors: Vec<Vec<(usize, f64)>>,
    /// Each row's seed, which its copies share, and which does not depend on the rows' order.
    seeds: Vec<usize>,
    /// For each column, the noise that its filled values get, if any.
    noise: Vec<Option<Noise>>,
}

impl<'a> Deck<'a> {
    fn new(table: &'a Table, strata: Option<&'a [usize]>) -> Self {
        let (sample, width) = (&table.sample, table.dimension());
        let order = table.ordered(strata).subsample(usize::MAX).rows;
        let mut seeds = vec![usize::MAX; sample.len()];
        order.iter().enumerate().rev().for_each(|(at, &row)| seeds[table.originals()[row]] = at);
        let seeds = table.originals().iter().map(|&original| seeds[original]).collect();
        let (scaled, donors, predictors) = (scaled(table), Vec::new(), Vec::new());
        let deck = Self { table, strata, scaled, donors, predictors, seeds, noise: Vec::new() };

        let mut has_gaps = vec![false; width];
        table.gaps.iter().for_each(|at| has_gaps[at % width] = true);
        let distinct =
            Vec::from_iter(order.iter().copied().filter(|&row| table.originals()[row] == row));
        let pilot = &distinct[..distinct.len().min(PILOT_ROWS)];
        let sorted = Vec::from_iter((0..width).map(|column| {
            let mut rows = deck.having(column, pilot);
            rows.sort_by(|&a, &b| deck.at(a, column).total_cmp(&deck.at(b, column)));
            rows
        }));
        let noise = |column: usize| {
            let is_filled = has_gaps[column] && !table.is_categorical[column];
            let rows = deck.having(column, is_filled.then_some(&distinct)?);
            let values = rows.iter().map(|&row| sample.row(row)[column]).collect();
            Noise::of(values, distinct.len() - rows.len())
        };
        let (noise, pool) = ((0..width).map(noise).collect(), resampled(sample, order));
        let prepare = |column: usize| match has_gaps[column] {
            true => (deck.donors_of(column, &pool), deck.predictors_of(column, pilot, &sorted)),
            false => Default::default(),
        };
        let (donors, predictors) = parallel::map(true, 0..width, prepare).into_iter().unzip();
        Self { donors, predictors, noise, ..deck }
    }

    fn at(&self, row: usize, column: usize) -> f64 {
        self.scaled[row * self.table.dimension() + column]
    }

    fn having(&self, column: usize, rows: &[usize]) -> Vec<usize> {
        rows.iter().copied().filter(|&row| !self.at(row, column).is_nan()).collect()
    }

    /// The squared difference of two scaled values. Different categories, and a gap, are as far
    /// apart as two random numbers are on average.
    fn square(&self, column: usize, a: f64, b: f64) -> f64 {
        let square = (a - b).powi(2);
        if square.is_nan() || (self.table.is_categorical[column] && a != b) { 2.0 } else { square }
    }

    fn donors_of(&self, column: usize, pool: &[usize]) -> Vec<Vec<usize>> {
        let mut donors = vec![self.having(column, pool)];
        if let Some(strata) = self.strata {
            donors.resize(strata.iter().max().map_or(1, |last| last + 2), Vec::new());
            donors[0].clone().into_iter().for_each(|row| donors[1 + strata[row]].push(row));
        }
        donors
    }

    /// `sorted` has the pilot's rows in the order of each column.
    fn predictors_of(
        &self,
        column: usize,
        pilot: &[usize],
        sorted: &[Vec<usize>],
    ) -> Vec<(usize, f64)> {
        /// The lags over which the difference of two random rows is averaged.
        const LAGS: usize = 8;
        /// Added to the unexplained part of the variance, so that a weight is finite.
        const LEAST_UNEXPLAINED: f64 = 0.01;

        let mean_square = |rows: &[usize], lag: usize| {
            let pairs = rows.iter().zip(rows.iter().cycle().skip(lag));
            let square = |(&a, &b)| self.square(column, self.at(a, column), self.at(b, column));
            pairs.map(square).sum::<f64>() / rows.len() as f64
        };
        let random = self.having(column, pilot);
        let usual = (1..=LAGS).map(|lag| mean_square(&random, lag)).sum::<f64>() / LAGS as f64;
        let weighed = |other: usize| {
            // This is `1 - R^2`, with a standard error of `1 / sqrt(n)` if the two are independent.
            let rows = self.having(column, &sorted[other]);
            let unexplained = mean_square(&rows, 1) / usual;
            let explained = 1.0 - unexplained - 2.0 / (rows.len() as f64).sqrt();
            (other, explained / (unexplained + LEAST_UNEXPLAINED))
        };
        let last = sorted.len().min(column + FARTHEST_PREDICTOR + 1);
        let others = (column.saturating_sub(FARTHEST_PREDICTOR)..last).filter(|&at| at != column);
        let mut found = Vec::from_iter(others.map(weighed).filter(|found| found.1 > 0.0));
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        found.truncate(MOST_PREDICTORS);
        found
    }

    /// Copies of one row, one after another, each with these of its gaps filled anew.
    fn draw(&self, gaps: &[usize], draws: usize) -> Vec<f64> {
        let (sample, width) = (&self.table.sample, self.table.dimension());
        let (row, affordable) = (gaps[0] / width, MOST_DONORS / self.table.gaps.len());
        let (mut copies, mut rng) =
            (sample.row(row).repeat(draws), internal_rng(self.seeds[row] as u64));
        for copy in copies.chunks_mut(width) {
            let mut scaled = self.scaled[row * width..][..width].to_vec();
            let mut donor_of_place = None;
            for column in gaps.iter().map(|at| at % width) {
                let own = self.strata.map(|strata| &self.donors[column][1 + strata[row]]);
                let donors = own.filter(|own| !own.is_empty()).unwrap_or(&self.donors[column][0]);
                if donors.is_empty() {
                    continue;
                }
                let known = self.predictors[column].iter().filter(|at| !scaled[at.0].is_nan());
                let known = Vec::from_iter(known.map(|&(at, weight)| (at, weight, scaled[at])));
                let count = match known[..] {
                    [] => 1,
                    _ => donors.len().div_ceil(THINNING).min(affordable.max(LEAST_DONORS)),
                };
                let start = rng.random_range(0..donors.len());
                let distance = |donor: usize| {
                    let term = |&(at, weight, x)| weight * self.square(at, x, self.at(donor, at));
                    known.iter().map(term).sum::<f64>()
                };
                let window = donors[start..].iter().chain(donors).take(count);
                // Rounding must not decide between donors that are equally near.
                let nearer = |best: (f64, usize), next: (f64, usize)| {
                    if next.0 < (1.0 - 1e-9) * best.0 { next } else { best }
                };
                let none = (f64::INFINITY, donors[start]);
                let (_, mut donor) =
                    window.map(|&donor| (distance(donor), donor)).fold(none, nearer);
                if sample.supports[column].sphere().is_some() {
                    donor = *donor_of_place.get_or_insert(donor);
                }
                (copy[column], scaled[column]) =
                    (sample.row(donor)[column], self.at(donor, column));
                if let Some(noise) = &self.noise[column] {
                    copy[column] = sample.supports[column].fold(noise.add(copy[column], &mut rng));
                }
            }
        }
        copies
    }
}

/// The table's values, with each numeric column winsorised and divided by its standard deviation.
fn scaled(table: &Table) -> Vec<f64> {
    let (mut values, width) = (table.values().into_owned(), table.dimension());
    for column in (0..width).filter(|&column| !table.is_categorical[column]) {
        let counted = table.sample.counted_rows().map(|row| values[row * width + column]);
        let counted = Vec::from_iter(counted.filter(|value| !value.is_nan()));
        if counted.is_empty() {
            continue;
        }
        let (median, residuals) = winsorised_residuals(&counted);
        let limit = residuals.iter().fold(f64::MIN_POSITIVE, |most, x| x.abs().max(most));
        let squares: f64 = residuals.iter().map(|residual| (residual / limit).powi(2)).sum();
        let deviation = (squares.max(1.0) / counted.len() as f64).sqrt();
        for value in values[column..].iter_mut().step_by(width) {
            *value = (*value - median).clamp(-limit, limit) / limit / deviation;
        }
    }
    values
}

/// As many rows, drawn with replacement in proportion to their weights; or the same rows if those
/// are equal.
fn resampled(sample: &Sample, rows: Vec<usize>) -> Vec<usize> {
    if rows.iter().all(|&row| sample.weight(row) == sample.weight(rows[0])) {
        return rows;
    }
    let add = |sum: &mut f64, &row: &usize| {
        *sum += sample.weight(row);
        Some(*sum)
    };
    let (totals, mut rng) = (Vec::from_iter(rows.iter().scan(0.0, add)), internal_rng(u64::MAX));
    let mut draw = || {
        let mass = rng.random::<f64>();
        rows[totals.partition_point(|&sum| sum <= mass).min(rows.len() - 1)]
    };
    rows.iter().map(|_| draw()).collect()
}
