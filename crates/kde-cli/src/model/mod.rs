//! The kinds of fitted model, and the file that holds one.

mod describe;
mod envelope;
mod estimates;
mod record;

use anyhow::{Result, bail};
use kde_classify::Classifier;
use kde_cluster::Clustering;
use kde_core::TableKde;
use kde_density::Density;
use kde_novelty::NoveltyDetector;
use serde::{Deserialize, Serialize};

use crate::table::Label;
pub(crate) use envelope::MAGIC;
pub(crate) use estimates::{Estimates, group_names};
pub(crate) use record::{decode, encode};

/// Each library saves its own model, and checks it on loading.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Model {
    /// The textbook estimate.
    Density(TableKde),
    /// The default estimate.
    Mixture(Density),
    /// An estimate for each category of the last feature, in their order.
    Groups(Vec<Density>),
    Classifier(Classifier<Label>),
    Clustering(Clustering),
    Novelty(NoveltyDetector),
}

impl Model {
    /// The textbook estimate of all the rows. A classifier lacks it, and so does a clustering whose
    /// estimate is of other coordinates than the table's columns.
    fn density(&self) -> Option<TableKde> {
        match self {
            Self::Density(density) => Some(density.clone()),
            Self::Mixture(density) => Some(density.textbook().clone()),
            Self::Clustering(it) if it.coding().is_none() && !it.is_of_components() => {
                Some(it.kde().clone().into())
            }
            Self::Groups(_) | Self::Classifier(_) | Self::Clustering(_) => None,
            Self::Novelty(detector) => Some(detector.density().clone()),
        }
    }

    /// What it is, and the command that it is for.
    pub(crate) fn kind(&self) -> (&'static str, &'static str) {
        match self {
            Self::Density(_) | Self::Mixture(_) => ("density", "density"),
            Self::Groups(_) => ("density of groups", "density"),
            Self::Classifier(_) => ("classifier", "classify"),
            Self::Clustering(_) => ("clustering", "cluster"),
            Self::Novelty(_) => ("novelty detector", "novelty"),
        }
    }
}

/// A model that some command works with.
pub(crate) trait Kind: Sized {
    fn to_model(&self) -> Model;

    /// Returns `None` if the saved model cannot serve as this kind.
    fn from_model(model: &Model) -> Option<Self>;

    /// Whether the table's last feature only says which of several models a row is for.
    fn is_grouped(&self) -> bool {
        false
    }

    /// The model of only these of its columns.
    fn marginal(&self, _columns: &[usize]) -> Result<Self> {
        bail!("--columns would change the saved model: give the table as DATA to fit a new one")
    }
}

impl Kind for TableKde {
    fn to_model(&self) -> Model {
        Model::Density(self.clone())
    }

    fn from_model(model: &Model) -> Option<Self> {
        model.density()
    }

    fn marginal(&self, columns: &[usize]) -> Result<Self> {
        Ok(TableKde::marginal(self, columns)?)
    }
}

impl Kind for Density {
    fn to_model(&self) -> Model {
        if self.is_textbook() { self.textbook().to_model() } else { Model::Mixture(self.clone()) }
    }

    fn from_model(model: &Model) -> Option<Self> {
        if let Model::Mixture(it) = model {
            Some(it.clone())
        } else {
            model.density().map(Self::from)
        }
    }

    fn marginal(&self, columns: &[usize]) -> Result<Self> {
        Ok(Density::marginal(self, columns)?)
    }
}

macro_rules! task_kinds {
    ($($variant:ident: $kind:ty),*) => {$(
        impl Kind for $kind {
            fn to_model(&self) -> Model {
                Model::$variant(self.clone())
            }

            fn from_model(model: &Model) -> Option<Self> {
                if let Model::$variant(inner) = model { Some(inner.clone()) } else { None }
            }
        }
    )*};
}
task_kinds!(Classifier: Classifier<Label>, Clustering: Clustering, Novelty: NoveltyDetector);
