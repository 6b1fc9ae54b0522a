//! The flags that set a picture's axes and its title.

use anyhow::{Result, ensure};

use super::Figure;
use crate::arguments::{Keyed, Span};
use crate::report::quoted;
use crate::table::Sheet;

#[derive(clap::Args, Clone)]
pub(crate) struct Appearance {
    /// The ends of a column's axis, in a picture or a --grid. LOW or HIGH may be left out. Repeat the
    /// flag for more columns, or leave out COL= for all
    #[arg(long, value_name = "COL=LOW..HIGH", allow_hyphen_values = true)]
    limits: Vec<Keyed<Span>>,

    /// Columns to draw on a logarithmic axis. The estimate and the results stay as they are
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "plot")]
    log: Vec<String>,

    /// The picture's title
    #[arg(long, value_name = "TEXT", requires = "plot", allow_hyphen_values = true)]
    title: Option<String>,
}

/// What was asked of one column's axis.
#[derive(Clone, Copy, Default)]
pub(crate) struct Axis {
    pub(crate) limits: Option<Span>,
    pub(super) is_log: bool,
}

impl Appearance {
    /// Refuses limits that would have no effect.
    pub(crate) fn check_use(&self, has_axes: bool) -> Result<()> {
        ensure!(
            has_axes || self.limits.is_empty(),
            "--limits is for the axes of a --grid or a --plot"
        );
        Ok(())
    }

    /// One for each of the table's features.
    pub(crate) fn axes(&self, sheet: &Sheet) -> Result<Vec<Axis>> {
        let find = |name: &str| {
            let at = sheet.find_feature(name)?;
            ensure!(
                sheet.categories()[at].is_none(),
                "column {} is categorical, so it has no axis",
                quoted(name)
            );
            Ok(at)
        };
        let mut axes = vec![Axis::default(); sheet.features().len()];
        for Keyed { key, value } in &self.limits {
            let columns = key
                .as_deref()
                .map_or(Ok(sheet.numeric_features()), |name| find(name).map(|at| vec![at]))?;
            columns.into_iter().for_each(|at| axes[at].limits = Some(*value));
        }
        for name in &self.log {
            axes[find(name)?].is_log = true;
        }
        Ok(axes)
    }

    pub(crate) fn titled(&self, figure: Figure) -> Figure {
        Figure { title: self.title.clone().unwrap_or(figure.title), ..figure }
    }
}
