//! Reading chosen columns as numbers or as labels.

use std::collections::HashMap;

use anyhow::{Result, anyhow, bail, ensure};

use super::number::{Content, DecimalMark};
use super::{Rows, Table};
use crate::report::quoted;

/// A column of labels, with each distinct one held once.
pub(crate) struct Labels {
    /// In increasing order: of their values if all are numbers, else of their text.
    pub(crate) names: Vec<String>,
    /// Each row's index in `names`.
    pub(crate) rows: Vec<usize>,
}

impl Table {
    /// The decimal mark that these columns show. Where all their marks could as well set off
    /// thousands, the delimiter's usual partner is accepted, and any other is an error.
    pub(crate) fn decimal_mark(&self, chosen: &[usize]) -> Result<DecimalMark> {
        let columns = || chosen.iter().map(|&column| &self.columns[column]);
        let points: usize = columns().map(|column| column.points).sum();
        let commas: usize = columns().map(|column| column.commas).sum();
        if points + commas > 0 {
            return Ok(if commas > points { DecimalMark::Comma } else { DecimalMark::Point });
        }
        let (usual, unusual) = match self.layout.delimiter {
            b';' => (DecimalMark::Comma, DecimalMark::Point),
            _ => (DecimalMark::Point, DecimalMark::Comma),
        };
        let mut rows = self.at_header();
        let is_in_doubt = columns().any(|column| match unusual {
            DecimalMark::Point => column.has_doubtful_point,
            DecimalMark::Comma => column.has_doubtful_comma,
        });
        while is_in_doubt && rows.advance() {
            let doubtful = Content::DecimalOrGrouped(unusual);
            if let Some(&column) = chosen.iter().find(|&&at| Content::of(rows.cell(at)) == doubtful)
            {
                bail!(
                    "{}: {} may have a decimal mark or a thousands separator: pass --decimal {}, \
                     or save the numbers without separators",
                    self.cell_place(&rows, column),
                    quoted(rows.cell(column)),
                    unusual.name(),
                );
            }
        }
        Ok(usual)
    }

    /// The values in these columns, one row after another.
    pub(crate) fn numbers(&self, chosen: &[usize], mark: DecimalMark) -> Result<Vec<f64>> {
        let mut values = Vec::with_capacity(self.len * chosen.len());
        let mut rows = self.at_header();
        while rows.advance() {
            for &column in chosen {
                let value = mark.parse(rows.cell(column));
                values.push(value.ok_or_else(|| self.not_a_number(&rows, column, mark))?);
            }
        }
        Ok(values)
    }

    fn not_a_number(&self, row: &Rows, column: usize, mark: DecimalMark) -> anyhow::Error {
        let (place, cell) = (self.cell_place(row, column), row.cell(column));
        if cell.is_empty() {
            return anyhow!("{place}: the cell is empty, but a number is needed");
        }
        let is_first_row = {
            let mut first = self.at_header();
            first.advance() && first.start() == row.start()
        };
        let hint = match Content::of(cell) {
            Content::Decimal(_) | Content::DecimalOrGrouped(_) => {
                &format!(", since the table is read with a decimal {}", mark.name())
            }
            Content::Formatted => {
                "; save it without symbols or separators, or leave the column out with --columns"
            }
            Content::Word if is_first_row && self.is_numeric(column) => {
                "; if a title or a row of units is beside the header, remove it"
            }
            _ => "",
        };
        anyhow!("{place}: {} is not a finite number{hint}", quoted(cell))
    }

    pub(crate) fn labels(&self, column: usize) -> Result<Labels> {
        let mut seen: HashMap<String, usize> = HashMap::new();
        let mut order_seen = Vec::with_capacity(self.len);
        let mut rows = self.at_header();
        while rows.advance() {
            let label = rows.cell(column);
            ensure!(!label.is_empty(), "{}: the label is empty", self.cell_place(&rows, column));
            order_seen.push(seen.get(label).copied().unwrap_or_else(|| {
                seen.insert(label.to_owned(), seen.len());
                seen.len() - 1
            }));
        }
        let mut names: Vec<String> = seen.keys().cloned().collect();
        names.sort();
        let value = |name: &str| DecimalMark::Point.parse(name);
        if names.iter().all(|name| value(name).is_some()) {
            names.sort_by(|a, b| value(a).unwrap_or(0.0).total_cmp(&value(b).unwrap_or(0.0)));
        }
        let mut sorted_index = vec![0; names.len()];
        for (index, name) in names.iter().enumerate() {
            sorted_index[seen[name]] = index;
        }
        Ok(Labels { names, rows: order_seen.into_iter().map(|at| sorted_index[at]).collect() })
    }
}
