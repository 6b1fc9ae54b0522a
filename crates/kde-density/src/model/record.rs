//! The saved form of a [`Density`]: versioned, apart from the internal types, and checked on loading.

use std::borrow::Cow;

use kde_core::{Mixture, TableKde, Term};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Density, Origins, Recipe, Recorded};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
enum Record<'a> {
    #[serde(rename = "density/1")]
    V1(V1<'a>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct V1<'a> {
    textbook: TableKde,
    /// Empty if the textbook estimate stands alone.
    members: Vec<SavedMember<'a>>,
    /// Each row's centre.
    centres: Cow<'a, [Option<u32>]>,
    /// `None` if the settings asked for the textbook estimate.
    columns: Option<Vec<SavedColumn>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedMember<'a> {
    kernels: SavedKernels,
    terms: Vec<SavedTerm<'a>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedKernels {
    Textbook,
    /// Their width.
    Local(f64),
    Outliers,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedTerm<'a> {
    log_weight: f64,
    estimate: TableKde,
    /// The centre of each of its rows.
    centres: Cow<'a, [u32]>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedColumn {
    whole: bool,
    never_negative: bool,
}

impl V1<'_> {
    fn restore(self) -> Option<Density> {
        let Self { textbook, members, centres, columns } = self;
        let recorded =
            |it: SavedColumn| Recorded { is_whole: it.whole, is_never_negative: it.never_negative };
        let recorded = columns.map(|all| Vec::from_iter(all.into_iter().map(recorded)));
        let alone = Density { recorded, ..textbook.into() };
        let is_sound = alone
            .recorded
            .as_ref()
            .map_or(members.is_empty(), |all| all.len() == alone.dimension());
        if !is_sound || members.is_empty() {
            return is_sound.then_some(alone);
        }
        let (mut recipes, mut terms, mut of_terms) = (Vec::new(), Vec::new(), Vec::new());
        for SavedMember { kernels, terms: saved } in members {
            let recipe = match kernels {
                SavedKernels::Textbook => Recipe::Textbook,
                SavedKernels::Local(width) => Recipe::Local { groups: saved.len(), width },
                SavedKernels::Outliers => Recipe::Outliers,
            };
            recipes.push(Some(recipe).filter(|it| it.terms() == saved.len() && !saved.is_empty())?);
            for SavedTerm { log_weight, estimate, centres } in saved {
                let is_alike = estimate.numeric_columns() == alone.textbook.numeric_columns();
                of_terms
                    .push((is_alike && centres.len() <= estimate.rows()).then(|| centres.into())?);
                terms.push(Term { log_weight, estimate });
            }
        }
        let mixture =
            Mixture::of_terms(terms, alone.supports().to_vec(), alone.tolerance()).ok()?;
        let origins = Origins { of_rows: centres.into(), of_terms }.into();
        Some(Density { mixture, recipes, origins, ..alone })
    }
}

impl Serialize for Density {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut centres = self.origins.of_terms.iter();
        let members = self.members().into_iter().filter(|_| self.recipes != [Recipe::Textbook]);
        let members = members.map(|member| SavedMember {
            kernels: match member.recipe() {
                Recipe::Textbook => SavedKernels::Textbook,
                Recipe::Local { width, .. } => SavedKernels::Local(width),
                Recipe::Outliers => SavedKernels::Outliers,
            },
            terms: Vec::from_iter(member.terms().iter().zip(&mut centres).map(
                |(term, centres)| SavedTerm {
                    log_weight: term.log_weight,
                    estimate: term.estimate.clone(),
                    centres: centres.into(),
                },
            )),
        });
        let column = |it: &Recorded| SavedColumn {
            whole: it.is_whole,
            never_negative: it.is_never_negative,
        };
        let saved = V1 {
            textbook: self.textbook.clone(),
            members: members.collect(),
            centres: self.origins.of_rows[..].into(),
            columns: self.recorded.as_ref().map(|all| all.iter().map(column).collect()),
        };
        Record::V1(saved).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Density {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Record::V1(saved) = Record::deserialize(deserializer)?;
        saved
            .restore()
            .ok_or_else(|| D::Error::custom("the density's members do not match its rows"))
    }
}
