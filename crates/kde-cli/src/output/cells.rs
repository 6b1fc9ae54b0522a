//! Where a command puts its results, one cell at a time, whatever the output's format.

use super::delimited::Delimited;
use crate::columnar::Leaf;
use crate::table::{Categories, Cell};

pub(crate) struct Cells<'a>(Target<'a>);

enum Target<'a> {
    Text(&'a mut Delimited),
    /// A leaf for each column, and the index of the one that the next cell is for.
    Leaves(&'a mut [Leaf], usize),
}

impl<'a> Cells<'a> {
    pub(super) fn of_text(text: &'a mut Delimited) -> Self {
        Self(Target::Text(text))
    }

    pub(super) fn of_leaves(leaves: &'a mut [Leaf]) -> Self {
        Self(Target::Leaves(leaves, 0))
    }

    pub(crate) fn text(&mut self, text: &str) {
        self.put(text, Delimited::text, Leaf::push_text);
    }

    #[inline]
    pub(crate) fn number(&mut self, value: f64) {
        self.put(value, Delimited::number, Leaf::push_number);
    }

    pub(crate) fn numbers(&mut self, values: impl IntoIterator<Item = f64>) {
        values.into_iter().for_each(|value| self.number(value));
    }

    /// A point's values, with a category's text in place of its number.
    pub(crate) fn point(&mut self, values: &[f64], categories: &[Option<Categories>]) {
        for (&value, categories) in values.iter().zip(categories) {
            match categories {
                Some(categories) => self.text(categories.name(value)),
                None => self.number(value),
            }
        }
    }

    /// A number that counts from 0, or -1 for none.
    pub(crate) fn index(&mut self, index: Option<usize>) {
        self.put(index.map_or(-1, |index| index as i64), Delimited::index, Leaf::push_index);
    }

    pub(crate) fn boolean(&mut self, value: bool) {
        self.put(value, Delimited::boolean, Leaf::push_boolean);
    }

    #[inline]
    pub(super) fn carry(&mut self, cell: Cell) {
        match cell {
            Cell::Number(digits) => self.put(&*digits, Delimited::bare, Leaf::push_text),
            Cell::Gap(text) => self.put(text, Delimited::text, |leaf, _| leaf.push_text("")),
            Cell::Text(text) => self.text(text),
        }
    }

    pub(crate) fn end_row(&mut self) {
        match &mut self.0 {
            Target::Text(text) => text.end_row(),
            Target::Leaves(_, next) => *next = 0,
        }
    }

    #[inline]
    fn put<T>(
        &mut self,
        cell: T,
        as_text: impl Fn(&mut Delimited, T),
        in_leaf: impl Fn(&mut Leaf, T),
    ) {
        match &mut self.0 {
            Target::Text(text) => as_text(text, cell),
            Target::Leaves(leaves, next) => {
                in_leaf(&mut leaves[*next], cell);
                *next += 1;
            }
        }
    }
}
