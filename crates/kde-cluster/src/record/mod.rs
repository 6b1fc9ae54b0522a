//! The saved form of a [`Clustering`]: versioned, and checked on loading.
//!
//! From `clustering/2` on, a record holds the tree and the cut's result, so loading sums no kernels and no later
//! change to the search or the grid can relabel it. `clustering/1` holds only the density and the
//! cut, from which the tree is built again.

mod tree;
mod v1;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use kde_core::columns::Coding;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::components::Components;
use crate::nalgebra::DMatrix;
use crate::regions::Regions;
use crate::table::Input;
use crate::{Clustering, Cut, Kde};
use tree::SavedHierarchy;

/// A value, or what is wrong with its record.
type Restored<T> = Result<T, Box<dyn std::error::Error>>;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
enum Record {
    #[serde(rename = "clustering/1")]
    V1 { density: Kde, cut: SavedCut, found: Option<NonZeroUsize> },
    #[serde(rename = "clustering/2")]
    V2(Box<Saved>),
    /// It may also have an `input` and `components`.
    #[serde(rename = "clustering/3")]
    V3(Box<Saved>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Saved {
    density: Kde,
    cut: SavedCut,
    found: Option<NonZeroUsize>,
    tree: SavedHierarchy,
    clusters: SavedClusters,
    /// The table's coding, and the places of the density's values that were filled.
    #[serde(default)]
    input: Option<(Coding, Vec<usize>)>,
    /// The principal components, if the density is of those.
    #[serde(default)]
    components: Option<SavedComponents>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedComponents {
    centres: Vec<f64>,
    spreads: Vec<f64>,
    /// One component's direction after another.
    axes: Vec<f64>,
}

impl SavedComponents {
    fn new(Components { centres, spreads, axes, .. }: &Components) -> Self {
        let [centres, spreads, axes] =
            [centres.as_slice(), spreads.as_slice(), axes.as_slice()].map(Vec::from);
        Self { centres, spreads, axes }
    }

    fn restore(self, count: usize) -> Restored<Components> {
        let Self { centres, spreads, axes } = self;
        let fault = "the components do not match the rows";
        require(spreads.len() == centres.len() && axes.len() == centres.len() * count, fault)?;
        // The axes are unit vectors, so no entry is much over 1.
        require(
            centres.iter().chain(&spreads).all(|x| x.is_finite())
                && axes.iter().all(|x| x.abs() < 2.0),
            fault,
        )?;
        let axes = DMatrix::from_vec(centres.len(), count, axes);
        Ok(Components { centres: centres.into(), spreads: spreads.into(), axes, rest: 0.0 })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedClusters {
    /// Each cluster's peak, in the clusters' order.
    peaks: Vec<usize>,
    /// The height below which a point is noise.
    noise_height: f64,
    /// Each row's cluster.
    labels: Vec<Option<usize>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedCut {
    Automatic,
    Clusters(usize),
    Level(f64),
    Mass { mass: f64, log_level: f64 },
}

/// A bound on how far below the kernel's peak the level of any mass can lie, in nats for each
/// column: 710 for the greatest adaptive factor, and under 100 for the heaviest tail and the most
/// rows.
const DEEPEST_LEVEL: f64 = 1000.0;

fn is_possible(log_level: f64, density: &Kde) -> bool {
    let lowest = density.log_kernel_peak() - DEEPEST_LEVEL * density.dimension() as f64;
    (lowest..f64::INFINITY).contains(&log_level)
}

impl SavedCut {
    /// The cut, with its log level if it has one.
    fn restore(self, density: &Kde) -> Restored<(Cut, Option<f64>)> {
        let (cut, log_level) = match self {
            Self::Automatic => (Cut::Auto, None),
            Self::Clusters(count) => (Cut::Clusters(count), None),
            Self::Level(level) => (Cut::Level(level), Some(level.ln())),
            Self::Mass { mass, log_level } => {
                let fault = "the log level is not one that holds a mass";
                require(is_possible(log_level, density), fault)?;
                (Cut::Mass(mass), Some(log_level))
            }
        };
        cut.check()?;
        Ok((cut, log_level))
    }
}

impl Record {
    fn restore(self) -> Restored<Clustering> {
        match self {
            Self::V1 { density, cut, found } => {
                let (cut, log_level) = cut.restore(&density)?;
                let found = found.map(NonZeroUsize::get);
                Ok(v1::restore(density, found, cut, log_level)?)
            }
            Self::V2(saved) | Self::V3(saved) => {
                let Saved { density, cut, found, tree, clusters, input, components } = *saved;
                let components =
                    components.map(|it| it.restore(density.dimension())).transpose()?;
                let input = input.map(|(coding, gaps)| Input { coding, gaps, components });
                let is_sound = |Input { coding, gaps, components }: &Input| {
                    coding.dimension()
                        == components.as_ref().map_or(density.dimension(), |it| it.centres.len())
                        && gaps.iter().all(|&at| at < density.data().values().len())
                };
                require(input.as_ref().is_none_or(is_sound), "the coding does not match the rows")?;
                let (cut, log_level) = cut.restore(&density)?;
                let hierarchy = tree.restore(density)?;
                let SavedClusters { peaks, noise_height, labels } = clusters;
                let is_sound = noise_height.is_finite()
                    && peaks.iter().all(|&peak| peak < hierarchy.tree.peaks().len())
                    && BTreeSet::from_iter(&peaks).len() == peaks.len()
                    && labels.len() == hierarchy.kde.points().len()
                    && labels.iter().flatten().all(|&cluster| cluster < peaks.len());
                require(is_sound, "the clusters do not match the tree and the rows")?;
                let regions = Regions::of(&hierarchy, &peaks, noise_height, log_level.is_some());
                Ok(Clustering {
                    hierarchy: hierarchy.into(),
                    found: found.map(NonZeroUsize::get),
                    cut,
                    log_level,
                    regions: regions.with_labels(labels).into(),
                    input: input.map(Into::into),
                })
            }
        }
    }
}

fn require(holds: bool, otherwise: &'static str) -> Restored<()> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

/// Saves the density, the tree, the cut and the labels. A custom kernel is an error.
impl Serialize for Clustering {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let cut = match self.cut {
            Cut::Auto => SavedCut::Automatic,
            Cut::Clusters(count) => SavedCut::Clusters(count),
            Cut::Level(level) => SavedCut::Level(level),
            Cut::Mass(mass) => SavedCut::Mass { mass, log_level: self.log_level() },
        };
        let saved = Saved {
            input: self.input.as_ref().map(|input| (input.coding.clone(), input.gaps.clone())),
            components: self
                .input
                .as_ref()
                .and_then(|it| it.components.as_ref())
                .map(SavedComponents::new),
            density: self.kde().clone(),
            cut,
            found: self.found.and_then(NonZeroUsize::new),
            tree: SavedHierarchy::new(&self.hierarchy),
            clusters: SavedClusters {
                peaks: self.regions.partition.peaks.clone(),
                noise_height: self.regions.level,
                labels: self.labels().to_vec(),
            },
        };
        Record::V3(saved.into()).serialize(serializer)
    }
}

/// Checks everything that `fit` checks, and that the tree matches the rows. It runs no search.
impl<'de> Deserialize<'de> for Clustering {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Record::deserialize(deserializer)?.restore().map_err(D::Error::custom)
    }
}
