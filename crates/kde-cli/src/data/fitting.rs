//! The flags that every kind of model is fitted with.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use kde_core::{Adaptive, Bandwidth, Kernel, Rule, Settings, Shape, Sphere, Support};

use crate::arguments::{Keyed, Span};
use crate::report::{list, quoted};
use crate::table::Sheet;

/// The heading in the help of the flags that are refused when DATA is a saved model.
pub(crate) const FITTING: &str = "Fitting (when DATA is a table)";

#[derive(clap::Args)]
#[command(next_help_heading = FITTING)]
pub(crate) struct Fitting {
    /// Columns to use as categories, even if they hold numbers. One that holds text needs only to
    /// be named by --columns
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(super) categorical: Vec<String>,

    /// The columns of a longitude and a latitude, in degrees. They count as a place on the Earth:
    /// its bandwidth is in km, and densities are per km^2
    #[arg(long, value_name = "LON,LAT", value_delimiter = ',')]
    pub(crate) geo: Vec<String>,

    /// The column that holds each row's relative weight
    #[arg(long, value_name = "COL")]
    pub(super) weights: Option<String>,

    #[arg(long, value_name = "NAME", help = kernel_help())]
    kernel: Option<Kernel>,

    #[arg(long, value_name = "RULE|S|S1,S2", allow_negative_numbers = true, help = bandwidth_help())]
    bandwidth: Option<Bandwidth>,

    /// Keep a column's mass between bounds, by reflection. LOW or HIGH may be left out. Repeat the
    /// flag for more columns, or leave out COL= for all
    #[arg(long, value_name = "COL=LOW..HIGH", allow_hyphen_values = true)]
    bounds: Vec<Keyed<Span>>,

    /// Make a column a circle, as for angles or the time of day. It repeats as --bounds does
    #[arg(long, value_name = "COL=START..END", allow_hyphen_values = true)]
    periodic: Vec<Keyed<Span>>,

    /// Widen the kernels where rows are sparse and narrow them elsewhere, by Abramson's rule
    #[arg(long)]
    adaptive: bool,

    /// The column that holds a factor on each row's bandwidth
    #[arg(long, value_name = "COL", conflicts_with = "adaptive")]
    pub(super) factors: Option<String>,

    /// The relative error allowed in each density, from 1e-12 to 0.1 [default: 1e-6]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    tolerance: Option<f64>,
}

fn kernel_help() -> String {
    let (all, default) = (list(Kernel::BUILT_IN), Kernel::default());
    format!("One of {all} [default: {default}; the search of `classify` also tries exponential]")
}

fn bandwidth_help() -> String {
    format!(
        "A rule ({}), one width for all numeric columns, or one for each, in the data's units. The last \
         two rules may be followed by a colon and a shape ({}) [default: {}; but `density` and `sample` then \
         choose scales and kernel shapes too, unless --geo, --kernel, --adaptive or --factors changes the kernels]",
        list(Rule::ALL.map(Rule::name)),
        list(Shape::ALL.map(Shape::name)),
        Rule::default()
    )
}

impl Fitting {
    /// The settings for a fit to this table. What no flag sets is left to the builder's default.
    pub(crate) fn settings(&self, sheet: &Sheet) -> Result<Settings> {
        let factors = sheet.roles().factors.map(|column| Adaptive::Factors(sheet.numbers(column)));
        let mut settings = Settings::default();
        settings.kernel = self.kernel.clone();
        settings.bandwidth = self.bandwidth.clone();
        settings.tolerance = self.tolerance.unwrap_or(settings.tolerance);
        settings.weights = sheet.roles().weights.map(|column| sheet.numbers(column).into());
        settings.adaptive = factors.or(self.adaptive.then_some(Adaptive::Abramson));
        settings.supports = self.supports(sheet)?;
        settings.categorical =
            (0..sheet.features().len()).filter(|&at| sheet.categories()[at].is_some()).collect();
        Ok(settings)
    }

    fn supports(&self, sheet: &Sheet) -> Result<BTreeMap<usize, Support>> {
        let bounds = self.bounds.iter().map(|Keyed { key, value: Span { low, high } }| {
            (key, Support::Bounded { low: *low, high: *high })
        });
        let periods = self.periodic.iter().map(|Keyed { key, value: Span { low, high } }| {
            (key, Support::Periodic { start: *low, end: *high })
        });
        let mut supports = BTreeMap::new();
        let roles = [Support::Longitude(Sphere::Earth), Support::Latitude(Sphere::Earth)];
        for (name, support) in self.geo.iter().zip(roles) {
            let at = sheet.find_feature(name)?;
            ensure!(
                sheet.categories()[at].is_none(),
                "--geo needs decimal degrees, but column {} holds text",
                quoted(name)
            );
            supports.insert(at, support);
        }
        ensure!(
            self.geo.is_empty() || (self.geo.len(), supports.len()) == (2, 2),
            "--geo takes two different columns: LON,LAT"
        );
        let mut others = sheet.numeric_features();
        others.retain(|at| !supports.contains_key(at));
        for (name, support) in bounds.chain(periods) {
            let features = match name {
                Some(name) => sheet.find_feature(name).map(|at| vec![at])?,
                None => others.clone(),
            };
            ensure!(!features.is_empty(), "there is no column to give bounds or a period to");
            for at in features {
                ensure!(
                    supports.insert(at, support).is_none(),
                    "column {} is given bounds or a period twice, or is part of --geo",
                    quoted(&sheet.feature_names()[at])
                );
            }
        }
        Ok(supports)
    }
}
