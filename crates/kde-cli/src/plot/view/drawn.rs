//! Rows as dots and rugs.

use super::Column;
use crate::plot::figure::{Layer, Point, Scale, Shape, Symbol};
use crate::plot::marks::{MAX_DRAWN, Mark, Marks};

/// The most dots in all the panels of a picture, for one set of rows.
const MAX_DOTS: usize = 6000;

/// With more dots than this in a full panel, they grow smaller and paler so as not to make a blot.
const CROWD: f64 = 100.0;

/// Half the length of a tick in a full panel's rug.
const RUG_TICK: f64 = 7.0;

/// The least and the greatest size of a row relative to one of the mean weight.
const SIZES: (f64, f64) = (0.4, 3.0);

/// The rows of one set that are drawn.
pub(in crate::plot) struct Drawn<'a> {
    pub(in crate::plot) marks: Vec<Mark<'a>>,
    /// How many the set has, how many were picked before any limits applied, and what they are called.
    pub(super) count: usize,
    pub(super) picked: usize,
    pub(super) noun: &'static str,
    /// What a symbol's radius and opacity are multiplied by.
    size: f64,
    opacity: f64,
    rug_tick: f64,
}

impl<'a> Drawn<'a> {
    pub(super) fn new(marks: &'a Marks, noun: &'static str, columns: usize) -> Self {
        let (budget, panels_across) = match columns {
            1 => (MAX_DRAWN / 2, 1.0),
            2 => (MAX_DRAWN, 1.0),
            _ => (MAX_DOTS / (columns * (columns + 1) / 2), columns as f64),
        };
        let (count, marks) = (marks.count(), marks.pick(budget));
        let crowding = (marks.len() as f64 / CROWD).max(1.0) * panels_across.powi(2);
        let (size, opacity) = (0.9 * crowding.powf(-0.15), 0.9 * crowding.powf(-0.06));
        Self {
            picked: marks.len(),
            marks,
            count,
            noun,
            size,
            opacity,
            rug_tick: RUG_TICK / panels_across.sqrt(),
        }
    }

    /// The same rows, all drawn at one size.
    pub(in crate::plot) fn unweighted(mut self) -> Self {
        self.marks.iter_mut().for_each(|mark| mark.weight = 1.0);
        self
    }

    /// A dot for each row. Its area follows the row's weight.
    pub(in crate::plot) fn dots(
        &self,
        x: &Column,
        y: &Column,
        symbol: impl Fn(Option<usize>) -> Symbol,
    ) -> Layer {
        self.layer(|mark, size| {
            let symbol = symbol(mark.group);
            let (radius, opacity) =
                (symbol.radius * size * self.size, symbol.opacity * self.opacity);
            ([x.place(mark.point), y.place(mark.point)], Symbol { radius, opacity, ..symbol })
        })
    }

    /// A tick for each row, in the room below 0 on `y`. Its length follows the row's weight.
    pub(in crate::plot) fn rug(
        &self,
        x: &Column,
        y: &Scale,
        symbol: impl Fn(Option<usize>) -> Symbol,
    ) -> Layer {
        self.layer(|mark, size| {
            let symbol = symbol(mark.group);
            let (radius, opacity) =
                (self.rug_tick * size.min(1.4), symbol.opacity * self.opacity.powi(3));
            (
                [x.place(mark.point), y.low / 2.0],
                Symbol { shape: Shape::RugTick, radius, opacity, ..symbol },
            )
        })
    }

    /// A dot for each row, along the line at 0.
    pub(in crate::plot) fn baseline_dots(
        &self,
        x: &Column,
        symbol: impl Fn(Option<usize>) -> Symbol,
    ) -> Layer {
        self.layer(|mark, _| {
            let symbol = symbol(mark.group);
            ([x.place(mark.point), 0.0], Symbol { radius: symbol.radius * self.size, ..symbol })
        })
    }

    /// `dot` gets each row, and its size relative to a row of the mean weight.
    fn layer(&self, dot: impl Fn(&Mark, f64) -> (Point, Symbol)) -> Layer {
        let mean = self.marks.iter().map(|mark| mark.weight).sum::<f64>() / self.marks.len() as f64;
        let size = |mark: &Mark| (mark.weight / mean).sqrt().clamp(SIZES.0, SIZES.1);
        Layer::Dots(self.marks.iter().map(|mark| dot(mark, size(mark))).collect())
    }
}
