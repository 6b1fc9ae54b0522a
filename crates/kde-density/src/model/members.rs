//! What was chosen.

use std::fmt;

use kde_core::Term;

use super::Density;

/// One of the estimates that a [`Density`] mixes.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    recipe: Recipe,
    terms: &'a [Term],
}

/// How a [`Member`] was made.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Recipe {
    /// As [`Kde::fit`](crate::Kde::fit) does it: one bandwidth, in the data's own scale.
    Textbook,
    /// With kernels that have the shapes of the rows' groups.
    Local {
        /// The number of groups.
        groups: usize,
        /// A kernel's standard deviation over its group's. At 1, each group is a single normal.
        width: f64,
    },
    /// With the textbook estimate's kernels, on the few rows that lie far from every group.
    Outliers,
}

impl Recipe {
    pub(super) fn terms(self) -> usize {
        if let Self::Local { groups, .. } = self { groups } else { 1 }
    }
}

impl Density {
    /// The estimates that are mixed: up to three, and then any outliers.
    pub fn members(&self) -> Vec<Member<'_>> {
        let mut rest = self.terms();
        let member = |&recipe: &Recipe| Member {
            recipe,
            terms: rest.split_off(..recipe.terms()).unwrap_or_default(),
        };
        self.recipes.iter().map(member).collect()
    }
}

impl<'a> Member<'a> {
    /// How it was made.
    pub fn recipe(self) -> Recipe {
        self.recipe
    }

    /// Its weight in the density.
    pub fn weight(self) -> f64 {
        self.terms.iter().map(|term| term.log_weight.exp()).sum()
    }

    /// Each group's weight in the whole density, and its estimate.
    pub fn terms(self) -> &'a [Term] {
        self.terms
    }

    /// The columns that it estimates on a log-like scale.
    pub fn mapped_columns(self) -> Vec<usize> {
        let columns = self.terms[0].estimate.columns();
        (0..columns.len()).filter(|&at| columns[at].map().is_some()).collect()
    }

    /// A line that says what it is, with the columns called by `name`.
    pub fn describe(self, name: impl Fn(usize) -> String) -> String {
        const MOST_NAMED: usize = 12;

        let what = match self.recipe {
            Recipe::Textbook => "kernels of one bandwidth".into(),
            Recipe::Outliers => format!("kernels on outliers: {}", self.terms[0].estimate.rows()),
            Recipe::Local { groups: 1, width: 1.0 } => "one normal".into(),
            Recipe::Local { groups, width: 1.0 } => format!("a mixture of {groups} normals"),
            Recipe::Local { groups: 1, width } => {
                format!("kernels {width:.3} times as wide as the sample")
            }
            Recipe::Local { groups, width } => {
                format!("kernels {width:.3} times as wide as each of {groups} groups")
            }
        };
        let percent = 100.0 * self.weight();
        let mut line = if percent < 1.0 {
            format!("under 1% {what}")
        } else {
            format!("{percent:.0}% {what}")
        };
        let mapped = Vec::from_iter(self.mapped_columns().into_iter().map(name));
        match mapped.len() {
            0 => {}
            1..=MOST_NAMED => line += &format!(", on a log-like scale of {}", mapped.join(", ")),
            count => line += &format!(", on a log-like scale of {count} columns"),
        }
        line
    }
}

/// A line for each member.
impl fmt::Display for Density {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |member: Member| member.describe(|column| format!("column {column}"));
        formatter.write_str(&Vec::from_iter(self.members().into_iter().map(line)).join("\n"))
    }
}
