//! What every picture shares: its columns, their axes, the grid of panels and the rows on them.

mod column;
mod columns;
mod drawn;
mod map;
mod range;
mod shown;

use anyhow::Result;
use kde_core::Place;

pub(super) use self::column::Column;
use self::column::Contents;
pub(super) use self::drawn::Drawn;
pub(super) use self::range::{Smoothing, extremes};
pub(crate) use self::shown::Shown;
use super::figure::{Layer, Layout, Panel, Point};
use super::marks::{Mark, Marks};

/// The size inside the axes of a picture of one column, and of two.
pub(super) const LINE_SIZE: Point = [540.0, 320.0];
const PLANE_SIZE: Point = [500.0, 400.0];

/// The most that a map may take.
const MAP_ROOM: Point = [680.0, 460.0];

/// A group with fewer rows than this can't claim room on an axis by itself.
const LEAST_GROUP: usize = 5;

/// Weights that differ by less than this factor give dots that look the same.
const VISIBLE_RATIO: f64 = 1.1;

/// The margin around the rows, in the kernel's standard deviations, for each kind of panel. With `n`
/// rows, `LONE_REACH / sqrt(n)` is added.
const TAILS_REACH: f64 = 2.5;
const ROWS_REACH: f64 = 1.3;
const PAIRS_REACH: f64 = 0.5;
const LONE_REACH: f64 = 1.0;

/// What a panel of two columns must have room for. A curve always has room for its tails.
#[derive(Clone, Copy)]
pub(super) enum Framing {
    Rows,
    /// The tails if the model is drawn whole, and otherwise only the rows.
    Outlines,
    Tails,
}

pub(super) struct View {
    pub(super) columns: Vec<Column>,
    dimension: usize,
    are_columns_chosen: bool,
    has_categories: bool,
    pub(super) is_map: bool,
}

impl View {
    /// A view of the model's `rows`, and of those `queries` that are near them.
    pub(super) fn new(
        shown: &Shown,
        smoothings: &[Smoothing],
        rows: &Marks,
        queries: Option<&Marks>,
        framing: Framing,
    ) -> Result<Self> {
        let (dimension, place) =
            (shown.names.len(), Place::of(&Vec::from_iter(smoothings.iter().map(|it| it.support))));
        let has_groups = |marks: &&Marks| marks.by_group().len() > 1;
        let grouped = [rows].into_iter().chain(queries).find(has_groups);
        let mut groups = rows.by_group();
        let all = groups.concat();
        groups.retain(|rows| rows[0].group.is_some() && rows.len() >= LEAST_GROUP);
        groups.push(all);
        let others = queries.map(Marks::by_group).unwrap_or_default().concat();
        let reach = match (place.map_or(dimension, |_| 2), framing) {
            (1, _) | (2, Framing::Outlines) | (_, Framing::Tails) => TAILS_REACH,
            (2, Framing::Rows) => ROWS_REACH,
            _ => PAIRS_REACH,
        };
        let reach = reach + LONE_REACH / (rows.count() as f64).sqrt();

        let contents = Contents { groups, others, reach };
        let column = |at: usize| {
            Column::new(at, &shown.names[at], shown.axes[at], smoothings[at], &contents)
        };
        let columns = match place {
            Some(place) => map::columns(place, shown, smoothings, &contents)?,
            None => columns::choose(grouped.unwrap_or(rows), dimension)
                .into_iter()
                .map(column)
                .collect::<Result<_>>()?,
        };
        Ok(Self {
            columns,
            dimension,
            are_columns_chosen: grouped.is_some(),
            has_categories: shown.has_others,
            is_map: place.is_some(),
        })
    }

    /// Whether one panel shows the model itself, and not a marginal of it.
    pub(super) fn is_whole(&self) -> bool {
        self.dimension <= 2 && !self.has_categories
    }

    /// Whether there are panels of marginals, which a caption must explain.
    pub(super) fn has_marginals(&self) -> bool {
        !self.is_whole() && !self.is_map
    }

    /// The size of the panel of two columns: all of `room`, or for a map as much as keeps its shapes.
    pub(super) fn plane_size(&self, room: Point) -> Point {
        if self.is_map {
            map::size(&self.columns[0].scale, &self.columns[1].scale, room)
        } else {
            room
        }
    }

    /// One panel for one column or two. For more, a panel for each column and for each pair.
    pub(super) fn arrange(
        &self,
        line: impl Fn(&Column) -> Result<Panel>,
        plane: impl Fn(&Column, &Column) -> Result<Vec<Layer>>,
    ) -> Result<Layout> {
        let plane = |x: &Column, y: &Column| {
            Ok(Panel { x: x.scale.clone(), y: y.scale.clone(), layers: plane(x, y)? })
        };
        let alone =
            |panel, [width, height]: Point| Layout::Row { panels: vec![(panel, width)], height };
        let row = |(before, y): (usize, &Column)| {
            let pairs = self.columns[..before].iter().map(|x| plane(x, y));
            pairs.chain([line(y)]).collect::<Result<_>>()
        };
        Ok(match &self.columns[..] {
            [x] => alone(line(x)?, LINE_SIZE),
            [x, y] => alone(
                plane(x, y)?,
                self.plane_size(if self.is_map { MAP_ROOM } else { PLANE_SIZE }),
            ),
            columns => {
                let rows = columns.iter().enumerate().map(row).collect::<Result<_>>()?;
                Layout::Triangle { rows, corner: None }
            }
        })
    }

    /// The sample of a set's rows that is drawn. `noun` is what the caption calls them.
    pub(super) fn pick<'a>(&self, marks: &'a Marks, noun: &'static str) -> Drawn<'a> {
        let mut drawn = Drawn::new(marks, noun, self.columns.len());
        let limited = || self.columns.iter().filter(|column| column.is_limited);
        drawn
            .marks
            .retain(|mark| limited().all(|column| column.scale.holds(column.place(mark.point))));
        drawn
    }

    /// What a reader must know about how the rows are drawn, and what is left out.
    pub(super) fn caption<'a>(&self, sets: impl IntoIterator<Item = &'a Drawn<'a>>) -> Vec<String> {
        let (shown, all) = (self.columns.len(), self.dimension);
        let mut caption = match self.are_columns_chosen {
            _ if shown == all => Vec::new(),
            _ if self.is_map => vec![format!("Of {all} columns, the map shows the place alone.")],
            true => vec![format!("Of {all} columns, these {shown} best tell the groups apart.")],
            false => vec![format!("Of {all} columns, {shown} are shown: the first that vary.")],
        };
        caption
            .extend(self.has_categories.then(|| "The categorical columns are not drawn.".into()));
        let is_held =
            |mark: &&Mark| self.columns.iter().all(|at| at.scale.holds(at.place(mark.point)));
        let (mut strays, mut has_weights) = (Vec::new(), false);
        let mut is_cut = false;
        for Drawn { marks, count, picked, noun, .. } in sets {
            is_cut |= marks.len() < *picked;
            let (lightest, heaviest) = extremes(marks.iter().map(|mark| mark.weight));
            has_weights |= heaviest > VISIBLE_RATIO * lightest;
            let drawn = marks.len();
            let of = if drawn < *count {
                format!("{drawn} {noun} drawn")
            } else {
                format!("{drawn} {noun}")
            };
            caption.extend(
                (picked < count)
                    .then(|| format!("A sample of {picked} of the {count} {noun} is drawn.")),
            );
            let beyond = drawn - marks.iter().filter(is_held).count();
            strays.extend((beyond > 0).then(|| format!("{beyond} of the {of}")));
        }
        caption.extend(is_cut.then(|| "What lies beyond the limits is not drawn.".to_owned()));
        caption.extend(has_weights.then(|| "A row's size follows its weight.".to_owned()));
        if !strays.is_empty() {
            caption.push(format!(
                "Arrowheads mark what is beyond the axes: {}.",
                strays.join(", and ")
            ));
        }
        caption
    }
}
