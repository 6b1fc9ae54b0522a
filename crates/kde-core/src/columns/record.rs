//! The saved forms of a [`Column`] and of a [`Coding`], which are checked on loading.

use nalgebra::DMatrix;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{CategoricalKernel, Categories, Code, Coding, Column, Feature, Johnson};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum SavedColumn {
    Number,
    Skewed {
        centre: f64,
        scale: f64,
    },
    /// An infinite end is `None`, since some formats cannot write it.
    Bounded {
        low: Option<f64>,
        high: Option<f64>,
    },
    Categorical {
        categories: Vec<f64>,
        rows: Vec<f64>,
        smoothing: f64,
    },
}

impl From<&Column> for SavedColumn {
    fn from(column: &Column) -> Self {
        match column {
            Column::Number => Self::Number,
            &Column::Skewed(Johnson::Unbounded { centre, scale }) => Self::Skewed { centre, scale },
            &Column::Skewed(Johnson::Bounded { low, high }) => {
                let [low, high] = [low, high].map(|end| end.is_finite().then_some(end));
                Self::Bounded { low, high }
            }
            Column::Categorical(kernel) => {
                let categories = kernel.categories().values().to_vec();
                let (rows, smoothing) =
                    (kernel.rows[..categories.len()].to_vec(), kernel.smoothing);
                Self::Categorical { categories, rows, smoothing }
            }
        }
    }
}

impl SavedColumn {
    pub(crate) fn restore(self) -> Option<Column> {
        Some(match self {
            Self::Number => Column::Number,
            Self::Skewed { centre, scale } => Column::Skewed(Johnson::new(centre, scale)?),
            Self::Bounded { low, high } => Column::Skewed(Johnson::bounded(
                low.unwrap_or(f64::NEG_INFINITY),
                high.unwrap_or(f64::INFINITY),
            )?),
            Self::Categorical { categories, rows, smoothing } => {
                // The limits are wider than any fit gives, and keep the kernel's logs finite.
                let is_sound = rows.len() == categories.len()
                    && rows.iter().all(|rows| (0.0..=1e12).contains(rows))
                    && (1e-12..=1.0).contains(&smoothing);
                let categories = restore_categories(categories).filter(|_| is_sound)?;
                Column::Categorical(CategoricalKernel::new(categories, &rows, smoothing))
            }
        })
    }
}

fn restore_categories(values: Vec<f64>) -> Option<Categories> {
    let categories = Categories::new(values.iter().copied().filter(|value| value.is_finite()));
    (!values.is_empty() && categories.values() == values).then_some(categories)
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedCoding {
    columns: usize,
    features: Vec<(usize, SavedCode)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum SavedCode {
    Number {
        codes: Vec<f64>,
    },
    Indicator(Option<f64>),
    /// The coordinates are one axis after another.
    Categories {
        categories: Vec<f64>,
        coordinates: Vec<f64>,
    },
}

impl SavedCoding {
    fn restore(self) -> Option<Coding> {
        let feature = |(column, saved): (usize, SavedCode)| {
            let code = match saved {
                SavedCode::Number { codes } => Code::Number(codes),
                SavedCode::Indicator(marked) => Code::Indicator(marked),
                SavedCode::Categories { categories, coordinates } => {
                    let (len, categories) = (categories.len(), restore_categories(categories)?);
                    let is_sound =
                        coordinates.len() % len == 0 && coordinates.iter().all(|x| x.is_finite());
                    let matrix = is_sound
                        .then(|| DMatrix::from_vec(len, coordinates.len() / len, coordinates))?;
                    Code::Categories(categories, matrix)
                }
            };
            (column < self.columns).then_some(Feature { column, code })
        };
        let features: Vec<Feature> =
            self.features.into_iter().map(feature).collect::<Option<_>>()?;
        let numbers_lead = features.is_sorted_by_key(|it| !matches!(it.code, Code::Number(_)));
        (numbers_lead && !features.is_empty()).then_some(Coding { width: self.columns, features })
    }
}

/// It has no version of its own, since it is saved inside a task's record.
impl Serialize for Coding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let saved = |code: &Code| match code {
            Code::Number(codes) => SavedCode::Number { codes: codes.clone() },
            Code::Indicator(marked) => SavedCode::Indicator(*marked),
            Code::Categories(categories, coordinates) => SavedCode::Categories {
                categories: categories.values().to_vec(),
                coordinates: coordinates.as_slice().to_vec(),
            },
        };
        let features = self.features.iter().map(|it| (it.column, saved(&it.code))).collect();
        SavedCoding { columns: self.width, features }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Coding {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let restored = SavedCoding::deserialize(deserializer)?.restore();
        restored.ok_or_else(|| D::Error::custom("the columns' coding is not a valid one"))
    }
}
