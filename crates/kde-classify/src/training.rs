//! The checked rows of each class, and the estimates that are made from them.

use std::ops::Range;
use std::sync::Arc;

use kde_core::columns::Johnson;
use kde_core::data::Sample;
use kde_core::numeric::log_sum_exp;
use kde_core::{Error as CoreError, FittedBandwidth, KdeBuilder, Place, Settings, Weights};

use crate::density::columns;
use crate::{Adaptive, Bandwidth, Choice, ClassDensity, ClassifierRepair, Component, Error, Kde};
use crate::{Kernel, Points, Result, Rule, Support, priors};

/// A sample of plain numbers, split into classes.
#[derive(Clone)]
pub(crate) struct Training {
    pub(crate) settings: Settings,
    pub(crate) is_naive: bool,
    whole: Arc<Sample>,
    pub(crate) classes: Vec<Class>,
    /// The maps of the first columns, and whether the classes' values have been through them.
    maps: Vec<Option<Johnson>>,
    pub(crate) is_mapped: bool,
}

/// The rows of positive weight that have one label.
#[derive(Clone)]
pub(crate) struct Class {
    /// One row after another.
    pub(crate) values: Vec<f64>,
    /// The number of rows that were given. Any after those are further imputations of the rows that
    /// had gaps.
    pub(crate) size: usize,
    pub(crate) weights: Option<Vec<f64>>,
    pub(crate) log_weight: f64,
    /// The adaptive rule or factors for each [block](Training::blocks) of columns, if there are
    /// any.
    pub(crate) adaptive: Vec<Adaptive>,
}

impl Class {
    /// Its rows, without the further imputations.
    pub(crate) fn own_rows(&self, dimension: usize) -> Result<Sample> {
        let weights = self.weights.as_ref().map(|all| Weights::from(&all[..self.size]));
        let rows = Points::from_row_major(&self.values[..self.size * dimension], dimension)?;
        Ok(Sample::new(rows, weights.as_ref())?)
    }
}

/// The density of each class that is not empty, and how its bandwidth was chosen.
pub(crate) struct Fitted {
    pub(crate) densities: Vec<ClassDensity>,
    pub(crate) choice: Choice,
    pub(crate) repairs: Vec<ClassifierRepair>,
}

impl Training {
    /// `members` has each class's rows in `whole`, which passed the settings' check. The rows from
    /// `given` on are further imputations of those that had gaps.
    pub(crate) fn new(
        settings: Settings,
        is_naive: bool,
        whole: Sample,
        members: &[Vec<usize>],
        given: usize,
        maps: Vec<Option<Johnson>>,
    ) -> Self {
        let (whole, classes) = (Arc::new(whole), Vec::new());
        let mut training = Self { settings, is_naive, whole, classes, maps, is_mapped: false };
        let Self { settings, whole, .. } = &training;
        let blocks = training.blocks().count();
        let class = |rows: &Vec<usize>| {
            let pick = |all: &[f64]| Points::from(all).select(rows);
            let weights = whole.given_weights().map(pick);
            let log_weight = weights.as_ref().map_or((rows.len() as f64).ln(), |weights| {
                log_sum_exp(weights.iter().map(|weight| weight.ln()))
            });
            let adaptive = settings.adaptive.as_ref().map(|adaptive| match adaptive {
                Adaptive::Factors(factors) => vec![pick(factors).into(); blocks],
                rule => vec![rule.clone(); blocks],
            });
            let adaptive = adaptive.unwrap_or_default();
            let size = rows.partition_point(|&row| row < given);
            Class { values: whole.select(rows), size, weights, log_weight, adaptive }
        };
        training.classes = members.iter().map(class).collect();
        training
    }

    /// The same rows with their skewed columns mapped, if there are any. Adaptive factors describe
    /// the rows as they are, so with those there is no such sample.
    pub(crate) fn mapped(&self) -> Option<Self> {
        if self.maps.iter().all(Option::is_none) || self.settings.adaptive.is_some() {
            return None;
        }
        let mut mapped = Self { is_mapped: true, ..self.clone() };
        for (column, map) in
            self.maps.iter().enumerate().filter_map(|(at, map)| Some((at, (*map)?)))
        {
            mapped.settings.supports.entry(column).and_modify(|of| *of = map.support(*of));
            for class in &mut mapped.classes {
                class.values[column..]
                    .iter_mut()
                    .step_by(self.dimension())
                    .for_each(|x| *x = map.apply(*x));
            }
        }
        Some(mapped)
    }

    /// The map that a column has been through.
    pub(crate) fn map_of(&self, column: usize) -> Option<Johnson> {
        self.maps.get(column).copied().flatten().filter(|_| self.is_mapped)
    }

    /// The maps' log Jacobian at the row that these values start with.
    pub(crate) fn log_jacobian(&self, row: &[f64]) -> f64 {
        let term = |at: usize| self.map_of(at).map(|map| map.log_jacobian(map.invert(row[at])));
        (0..self.maps.len()).filter_map(term).sum()
    }

    /// Fits a density of one component to each class, from one bandwidth for all or one for each.
    pub(crate) fn fit(
        &self,
        bandwidths: &[Bandwidth],
        choice: Choice,
        repairs: Vec<ClassifierRepair>,
    ) -> Result<Fitted> {
        let density = |(class, bandwidth)| {
            let estimates = self.estimates(class, &self.kernel(), bandwidth)?;
            let components = vec![Component::of_mapped(0.0, estimates, &[])];
            Ok(ClassDensity { components, ..ClassDensity::empty(self.dimension()) })
        };
        let densities = self.classes.iter().zip(bandwidths.iter().cycle()).map(density);
        Ok(Fitted { densities: densities.collect::<Result<_>>()?, choice, repairs })
    }

    /// The kernel, unless a search chooses another.
    pub(crate) fn kernel(&self) -> Kernel {
        self.settings.kernel.clone().unwrap_or_default()
    }

    pub(crate) fn dimension(&self) -> usize {
        self.whole.dimension()
    }

    /// The log of each class's fraction of the total weight, which is its default prior.
    pub(crate) fn log_priors(&self) -> Vec<f64> {
        priors::normalised(self.classes.iter().map(|class| class.log_weight).collect())
    }

    pub(crate) fn support(&self, column: usize) -> Support {
        self.settings.supports.get(&column).copied().unwrap_or_default()
    }

    /// The blocks of columns that have a `Kde` each: all columns together, or in naive Bayes each
    /// column alone.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Range<usize>> + Clone + use<> {
        let width = if self.is_naive { 1 } else { self.dimension() };
        (0..self.dimension()).step_by(width).map(move |start| start..start + width)
    }

    /// The columns that are a longitude and a latitude, if any are.
    pub(crate) fn place(&self) -> Option<Place> {
        Place::of(&Vec::from_iter((0..self.dimension()).map(|column| self.support(column))))
    }

    /// A builder with the kernel and any place, but no bounds or periods.
    pub(crate) fn unbounded(&self) -> KdeBuilder {
        let columns = self.place().into_iter().flat_map(Place::columns);
        columns.fold(Kde::builder().kernel(self.kernel()), |builder, at| {
            builder.support(at, self.support(at))
        })
    }

    /// Silverman's bandwidth for all rows together. It tells which columns are constant.
    pub(crate) fn overall_bandwidth(&self) -> Result<FittedBandwidth> {
        let builder = self.unbounded().bandwidth(Rule::Silverman);
        let builder = self.whole.given_weights().into_iter().fold(builder, KdeBuilder::weights);
        Ok(builder.even_if_constant().fit(self.whole.points())?.bandwidth().clone())
    }

    /// A class's estimates, one for each block.
    pub(crate) fn estimates(
        &self,
        class: &Class,
        kernel: &Kernel,
        bandwidth: &Bandwidth,
    ) -> Result<Vec<Kde>> {
        let estimate = |(at, block): (usize, Range<usize>)| {
            let bandwidth = self.part_of(bandwidth, &block)?;
            Ok(self.estimate(class, block, kernel, bandwidth, class.adaptive.get(at))?)
        };
        self.blocks().enumerate().map(estimate).collect()
    }

    /// The estimate of one block of a class's columns.
    pub(crate) fn estimate(
        &self,
        class: &Class,
        block: Range<usize>,
        kernel: &Kernel,
        bandwidth: Bandwidth,
        adaptive: Option<&Adaptive>,
    ) -> kde_core::Result<Kde> {
        let mut settings = Settings::default();
        // The relative errors of a product's factors add up, so the blocks divide the tolerance
        // among them. A `Kde` accepts none below 1e-12.
        settings.tolerance =
            (self.settings.tolerance / (self.dimension() / block.len()) as f64).max(1e-12);
        settings.weights = class.weights.as_ref().map(Weights::from);
        settings.adaptive = adaptive.cloned();
        let supports = self.settings.supports.range(block.clone());
        settings.supports = supports.map(|(column, &of)| (column - block.start, of)).collect();
        let builder = Kde::builder().settings(settings).kernel(kernel.clone()).bandwidth(bandwidth);
        let values = columns(&class.values, self.dimension(), block.clone());
        builder
            .fit(Points::from_row_major(&values, block.len())?)
            .map_err(|error| error.in_columns(&Vec::from_iter(block)))
    }

    /// The part of a bandwidth that applies to one block.
    fn part_of(&self, bandwidth: &Bandwidth, block: &Range<usize>) -> Result<Bandwidth> {
        match bandwidth {
            Bandwidth::PerAxis(widths) if widths.len() == self.dimension() => {
                Ok(widths[block.clone()].into())
            }
            Bandwidth::PerAxis(widths) => {
                let (expected, found) = (self.dimension(), widths.len());
                Err(CoreError::BandwidthCount { expected, found }.into())
            }
            Bandwidth::Matrix(_) if self.is_naive => Err(Error::NaiveWithMatrix),
            _ => Ok(bandwidth.clone()),
        }
    }

    /// The greatest standard deviation that a chosen kernel may have along a column.
    pub(crate) fn widest_deviation(&self, column: usize) -> f64 {
        let finite = self.settings.supports.values().filter(|support| support.width().is_finite());
        self.support(column).widest_deviation(if self.is_naive { 1 } else { finite.count() })
    }
}
