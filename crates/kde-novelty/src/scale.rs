//! One of a detector's densities, and the scores of nominal rows under it.

use std::sync::Arc;

use kde_core::parallel::Cache;
use kde_core::{Error, Result, TableKde};

use crate::scorer::{Score, Scorer};
use crate::{Rule, folds};

/// The density in the data's own scale, or in that of the skewed columns' maps.
#[derive(Debug)]
pub(crate) struct Scale {
    pub(crate) scorer: Scorer,
    /// The rows' mean log Jacobian. Adding it to a score in the mapped scale makes that change with
    /// the data's units as a log density does.
    pub(crate) offset: f64,
    /// For each row, the first that it is a copy of, or else itself.
    pub(crate) originals: Arc<[usize]>,
    /// The calibration set's scores.
    pub(crate) held_out: Option<Vec<Score>>,
    row_scorer: Cache<Result<RowScorer>>,
    left_out: Cache<Result<Vec<Score>>>,
}

/// Scores each training row as if it were a new point. A copy would predict its row perfectly, so
/// each set of copies is merged into one row, which is then left out. Where needed, the [`folds`]
/// also keep a row out of the choice of bandwidth.
#[derive(Debug)]
pub(crate) struct RowScorer {
    /// One for each fold, or one for all rows.
    scorers: Vec<Scorer>,
    /// The index of each row's scorer.
    folds: Arc<[usize]>,
    originals: Arc<[usize]>,
}

impl Scale {
    /// `left_out` has the training rows' scores, if they are known.
    pub(crate) fn new(
        density: TableKde,
        originals: Arc<[usize]>,
        left_out: Option<Vec<Score>>,
    ) -> Self {
        let is_mapped = density.columns().iter().any(|column| column.map().is_some());
        let values = if is_mapped { density.filled_rows() } else { Vec::new() };
        let rows = values.chunks(density.dimension()).zip(density.numbers().shares());
        let offset = rows.map(|(row, weight)| weight * density.log_jacobian(row)).sum();
        let (scorer, known) = (Scorer::new(density), Cache::default());
        if let Some(scores) = left_out {
            known.get_or_build(|| Ok(scores));
        }
        Self {
            scorer,
            offset,
            originals,
            held_out: None,
            row_scorer: Cache::default(),
            left_out: known,
        }
    }

    /// Each training row's score under all the others, or an error if only one row has any weight.
    pub(crate) fn left_out(&self) -> Result<&[Score]> {
        let score_rows = || self.left_out_at(&Vec::from_iter(0..self.originals.len()));
        self.left_out.get_or_build(score_rows).as_deref().map_err(Clone::clone)
    }

    /// The same for some rows.
    pub(crate) fn left_out_at(&self, rows: &[usize]) -> Result<Vec<Score>> {
        let sample = self.scorer.density.numbers().data();
        sample.counted_rows().nth(1).ok_or(Error::NothingLeft)?;
        let sums = self.row_scorer()?.sums(rows)?.into_iter().zip(rows);
        Ok(sums.map(|(sum, &row)| sum.plus(-sample.log_weight_without(row))).collect())
    }

    /// Whether a row's score is its plain leave-one-out density.
    pub(crate) fn leaves_out_single_rows(&self) -> bool {
        self.fold_rule().is_none() && !self.has_copies()
    }

    fn has_copies(&self) -> bool {
        self.originals.iter().enumerate().any(|(row, &original)| row != original)
    }

    fn fold_rule(&self) -> Option<Rule> {
        let kde = self.scorer.density.numbers();
        folds::rule(
            kde,
            kde.data().counted_rows().filter(|&row| self.originals[row] == row).count(),
        )
    }

    pub(crate) fn row_scorer(&self) -> Result<&RowScorer> {
        self.row_scorer.get_or_build(|| self.fit_row_scorer()).as_ref().map_err(Clone::clone)
    }

    fn fit_row_scorer(&self) -> Result<RowScorer> {
        let (density, originals) = (&self.scorer.density, Arc::clone(&self.originals));
        let (mut kde, mut scorers) = (density.numbers().clone(), vec![self.scorer.clone()]);
        if self.has_copies() {
            let mut weights = vec![0.0; originals.len()];
            kde.shares().zip(&*originals).for_each(|(weight, &row)| weights[row] += weight);
            kde = kde.to_builder().weights(weights).fit(kde.points())?;
            scorers = vec![Scorer::new(density.with_numbers(kde.clone()))];
        }
        let mut folds = vec![0; originals.len()];
        if let Some(rule) = self.fold_rule() {
            scorers.clear();
            for rows in kde.data().folds(folds::FOLDS) {
                rows.iter().for_each(|&row| folds[row] = scorers.len());
                let others = folds::with_bandwidth_chosen_without(&kde, rule, &rows)?;
                scorers.push(Scorer::new(density.with_numbers(others)));
            }
        }
        Ok(RowScorer { scorers, folds: folds.into(), originals })
    }
}

impl RowScorer {
    /// The same for these columns, and about so many rows to score.
    pub(crate) fn projection(&self, columns: &[usize], queries: usize) -> Result<Self> {
        let scorers = self.scorers.iter().map(|scorer| scorer.projection(columns, queries));
        let (folds, originals) = (Arc::clone(&self.folds), Arc::clone(&self.originals));
        Ok(Self { scorers: scorers.collect::<Result<_>>()?, folds, originals })
    }

    /// For each of these rows, the score of its sum over the others. Their weights are not
    /// normalised again, so they add up to less than 1.
    pub(crate) fn sums(&self, rows: &[usize]) -> Result<Vec<Score>> {
        let mut scores = vec![Score::LOWEST; rows.len()];
        for (fold, scorer) in self.scorers.iter().enumerate() {
            let originals = rows.iter().map(|&row| self.originals[row]).enumerate();
            let (places, rows): (Vec<_>, Vec<_>) =
                originals.filter(|it| self.folds[it.1] == fold).unzip();
            places
                .into_iter()
                .zip(scorer.sums_without(&rows)?)
                .for_each(|(at, it)| scores[at] = it);
        }
        Ok(scores)
    }

    /// Its one scorer, if there are no folds. That scores new points just as the model does.
    pub(crate) fn only_scorer(&self) -> Option<&Scorer> {
        if let [scorer] = &self.scorers[..] { Some(scorer) } else { None }
    }
}
