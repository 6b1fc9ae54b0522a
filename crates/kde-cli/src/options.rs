//! The arguments that every command takes.

use std::path::PathBuf;

use kde_core::{Bandwidth, Kde, Kernel};

use crate::table::DecimalMark;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The sample: a CSV or TSV table with a header, or - for standard input
    pub(crate) data: PathBuf,

    /// A table of queries, whose columns are matched by name [default: DATA's own rows]
    #[arg(long, value_name = "FILE")]
    pub(crate) at: Option<PathBuf>,

    /// The columns to use [default: every numeric one that has no other role]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(crate) columns: Vec<String>,

    /// The column that holds each row's relative weight
    #[arg(long, value_name = "COL")]
    pub(crate) weights: Option<String>,

    #[arg(long, value_name = "NAME", default_value_t, help = kernel_help())]
    pub(crate) kernel: Kernel,

    /// A rule (silverman, scott), one width for all columns, or one for each, in the data's units
    /// [default: silverman]
    #[arg(long, value_name = "RULE|S|S1,S2", allow_negative_numbers = true)]
    pub(crate) bandwidth: Option<Bandwidth>,

    /// The relative error allowed in each density, from 1e-12 to 0.1
    #[arg(long, value_name = "T", default_value_t = Kde::DEFAULT_TOLERANCE)]
    #[arg(allow_negative_numbers = true)]
    pub(crate) tolerance: f64,

    /// The tables' decimal mark, needed only where their numbers leave it in doubt
    #[arg(long, value_name = "MARK")]
    pub(crate) decimal: Option<DecimalMark>,

    /// Where to write the results, whole or not at all [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
}

fn kernel_help() -> String {
    format!("One of {}", Kernel::BUILT_IN.map(|kernel| kernel.to_string()).join(", "))
}

/// Sets the options on any of the four builders, which share these setters but no trait.
macro_rules! configured {
    ($builder:expr, $options:expr, $inputs:expr) => {{
        let builder = $builder
            .kernel($options.kernel.clone())
            .bandwidth($options.bandwidth.clone().unwrap_or_default())
            .tolerance($options.tolerance);
        match $inputs.weights() {
            Some(weights) => builder.weights(weights),
            None => builder,
        }
    }};
}
pub(crate) use configured;
