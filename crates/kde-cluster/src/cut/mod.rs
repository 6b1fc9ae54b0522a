//! The ways to cut the merge tree. Each surveys only as much of the terrain as it needs.

mod level;
mod mass;
mod noise;
mod peaks;
mod regions;
mod survey;

pub(crate) use regions::Regions;

use crate::{Clustering, Error, Kde, Result};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Cut {
    #[default]
    Automatic,
    Clusters(usize),
    Level(f64),
    Mass(f64),
}

impl Cut {
    pub(crate) fn check(self, dimension: usize) -> Result<()> {
        match self {
            _ if dimension > Clustering::MAX_DIMENSION => {
                Err(Error::TooManyColumns { found: dimension })
            }
            Self::Clusters(0) => Err(Error::ZeroClusters),
            Self::Level(value) if !(value > 0.0 && value.is_finite()) => {
                Err(Error::InvalidLevel { value })
            }
            Self::Mass(value) if !(value > 0.0 && value < 1.0) => Err(Error::InvalidMass { value }),
            _ => Ok(()),
        }
    }

    pub(crate) fn apply(self, kde: &Kde, row_heights: &[f64]) -> Result<Regions> {
        match self {
            Self::Automatic => peaks::significant(kde, row_heights),
            Self::Clusters(count) => peaks::most_prominent(kde, row_heights, count),
            Self::Level(level) => level::at_density(kde, row_heights, level),
            Self::Mass(mass) => mass::holding(kde, row_heights, mass),
        }
    }
}
