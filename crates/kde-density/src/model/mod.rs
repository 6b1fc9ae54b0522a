//! The fitted estimate.

mod draws;
mod leave_one_out;
mod members;
#[cfg(feature = "serde")]
mod record;

use std::ops::Deref;
use std::sync::Arc;

use kde_core::{Grid, Mixture, Result, TableKde};

pub(crate) use draws::Recorded;
pub(crate) use leave_one_out::Origins;
pub use members::{Member, Recipe};

/// A density estimate that chooses its scale and its kernels' shapes from the data.
///
/// It dereferences to its [`Mixture`], which gives densities at points and on grids, CDFs, quantiles,
/// levels, gradients and modes. That is a positive sum of Gaussian kernels, so each density is within
/// the relative tolerance of the exact sum, however far out the point is.
#[derive(Clone, Debug)]
pub struct Density {
    pub(crate) mixture: Mixture,
    /// Each accounts for the next terms of the mixture.
    pub(crate) recipes: Vec<Recipe>,
    pub(crate) textbook: TableKde,
    pub(crate) origins: Arc<Origins>,
    /// One for each column. `None` if the settings asked for the textbook estimate.
    pub(crate) recorded: Option<Vec<Recorded>>,
}

impl Density {
    /// The estimate with one bandwidth in the data's own scale. It holds the rows, their weights and
    /// the best single bandwidth, whether or not it is one of the [members](Self::members).
    pub fn textbook(&self) -> &TableKde {
        &self.textbook
    }

    /// Whether the settings asked for the [textbook](Self::textbook) estimate, so that nothing was chosen.
    pub fn is_textbook(&self) -> bool {
        self.recorded.is_none()
    }

    /// The grid to use when no limits are given: one that [resolves](Mixture::resolving_grid) the
    /// density, with a lower bound on the probability inside it. If the settings asked for the
    /// textbook estimate, it is the [covering grid](Mixture::covering_grid).
    pub fn default_grid(&self, sizes: &[usize]) -> Result<(Grid, Option<f64>)> {
        match self.is_textbook() {
            true => Ok((self.covering_grid(sizes)?, None)),
            false => self.resolving_grid(sizes).map(|(grid, inside)| (grid, Some(inside))),
        }
    }

    /// The estimate of these columns, in this order, with the others integrated out.
    pub fn marginal(&self, columns: &[usize]) -> Result<Self> {
        let textbook = self.textbook.marginal(columns)?;
        self.derived(textbook, columns, Arc::clone(&self.origins), |all| all.marginal(columns))
    }

    /// The estimate of the other columns, in their order, given each `(column, value)`.
    pub fn conditional(&self, given: &[(usize, f64)]) -> Result<Self> {
        let textbook = self.textbook.conditional(given)?;
        let free =
            Vec::from_iter((0..self.dimension()).filter(|&at| given.iter().all(|it| it.0 != at)));
        let origins = self.origins.of_counted_rows(self.textbook.numbers(), &self.recipes);
        self.derived(textbook, &free, origins.into(), |all| all.conditional(given))
    }

    /// The estimate of some columns, from its textbook estimate and what derives its mixture.
    fn derived(
        &self,
        textbook: TableKde,
        columns: &[usize],
        origins: Arc<Origins>,
        derive: impl FnOnce(&Mixture) -> Result<Mixture>,
    ) -> Result<Self> {
        let mixture = match self.recipes[..] {
            [Recipe::Textbook] => textbook.clone().into(),
            _ => derive(&self.mixture)?,
        };
        let recorded =
            self.recorded.as_ref().map(|all| columns.iter().map(|&at| all[at]).collect());
        Ok(Self { mixture, recipes: self.recipes.clone(), textbook, origins, recorded })
    }
}

impl Deref for Density {
    type Target = Mixture;

    fn deref(&self) -> &Mixture {
        &self.mixture
    }
}

/// Every method then gives exactly the textbook estimate's answer.
impl From<TableKde> for Density {
    fn from(textbook: TableKde) -> Self {
        let (mixture, recipes) = (textbook.clone().into(), vec![Recipe::Textbook]);
        Self { mixture, recipes, textbook, origins: Arc::default(), recorded: None }
    }
}
