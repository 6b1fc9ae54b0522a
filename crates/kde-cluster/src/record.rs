//! The saved form of a [`Clustering`]: versioned, and checked on loading.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::cut::Cut;
use crate::{Clustering, Kde};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
enum Record {
    #[serde(rename = "clustering/1")]
    V1 { density: Kde, cut: SavedCut },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedCut {
    Automatic,
    Clusters(usize),
    Level(f64),
    Mass(f64),
}

/// Saves the density and the cut that was asked for. A custom kernel is an error.
impl Serialize for Clustering {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let cut = match self.cut {
            Cut::Automatic => SavedCut::Automatic,
            Cut::Clusters(count) => SavedCut::Clusters(count),
            Cut::Level(level) => SavedCut::Level(level),
            Cut::Mass(mass) => SavedCut::Mass(mass),
        };
        Record::V1 { density: self.kde().clone(), cut }.serialize(serializer)
    }
}

/// Checks everything that `fit` checks, and builds the grid again with the saved bandwidth.
impl<'de> Deserialize<'de> for Clustering {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Record::V1 { density, cut } = Record::deserialize(deserializer)?;
        let cut = match cut {
            SavedCut::Automatic => Cut::Automatic,
            SavedCut::Clusters(count) => Cut::Clusters(count),
            SavedCut::Level(level) => Cut::Level(level),
            SavedCut::Mass(mass) => Cut::Mass(mass),
        };
        cut.check(density.dimension())
            .and_then(|()| Self::new(density, cut))
            .map_err(D::Error::custom)
    }
}
