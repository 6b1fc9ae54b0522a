//! One column's axis, and how rows and curves are placed along it.

use std::f64::consts::LN_10;

use anyhow::{Result, ensure};
use kde_core::Support;

use super::range::{Smoothing, extremes};
use crate::plot::appearance::Axis;
use crate::plot::figure::{Graduation, Layer, Panel, Point, Scale};
use crate::plot::marks::Mark;
use crate::plot::palette::{GREY, thin};
use crate::report::quoted;

/// The room for the rug below 0, and above the highest curve, as parts of that curve's height.
const RUG_ROOM: f64 = 0.08;
const HEADROOM: f64 = 0.1;

pub(in crate::plot) struct Column {
    pub(in crate::plot) index: usize,
    pub(in crate::plot) scale: Scale,
    /// In the [positions](Scale::position) along the axis.
    pub(in crate::plot) smoothing: Smoothing,
    /// Whether the user chose an end.
    pub(super) is_limited: bool,
}

/// What the axes must show: the bulk of each group, those of the `others` that are near it, and a
/// margin of `reach` standard deviations of the kernel.
pub(super) struct Contents<'a> {
    pub(super) groups: Vec<Vec<Mark<'a>>>,
    pub(super) others: Vec<Mark<'a>>,
    pub(super) reach: f64,
}

impl Contents<'_> {
    /// The range of a column's values after `map`. Any that it makes infinite or NaN is ignored.
    pub(super) fn range(
        &self,
        index: usize,
        smoothing: Smoothing,
        map: impl Fn(f64) -> f64,
    ) -> (f64, f64) {
        let values = |rows: &Vec<Mark>| {
            Vec::from_iter(
                rows.iter()
                    .map(|row| (map(row.point[index]), row.weight))
                    .filter(|row| row.0.is_finite()),
            )
        };
        let groups = self.groups.iter().map(values).filter(|rows| !rows.is_empty()).collect();
        smoothing.range(groups, self.others.iter().map(|mark| map(mark.point[index])), self.reach)
    }

    pub(super) fn values(&self, index: usize) -> impl Iterator<Item = f64> {
        self.groups.iter().flatten().map(move |row| row.point[index])
    }
}

impl Column {
    pub(super) fn new(
        index: usize,
        name: &str,
        axis: Axis,
        mut smoothing: Smoothing,
        contents: &Contents,
    ) -> Result<Self> {
        /// On a logarithmic axis, the kernel is taken to be this part of the rows' span.
        const LOG_DEVIATION: f64 = 0.03;

        let mut scale = Scale::new(name, 0.0, 0.0);
        if axis.is_log {
            let (least, most) =
                extremes(contents.values(index).filter(|&value| value > 0.0).map(f64::ln));
            ensure!(
                least <= most,
                "--log needs positive values, but column {} has none",
                quoted(name)
            );
            ensure!(
                smoothing.support.is_linear(),
                "--log cannot draw column {}, which holds angles",
                quoted(name)
            );
            let [low, high] =
                <[f64; 2]>::from(smoothing.support.ends()).map(|end| end.max(0.0).ln());
            let deviation = if least < most { LOG_DEVIATION * (most - least) } else { 1.0 };
            (smoothing, scale.graduation) = (
                Smoothing { deviation, support: Support::Bounded { low, high } },
                Graduation::Logarithmic,
            );
        }
        let (low, high) =
            contents.range(index, smoothing, |value| if axis.is_log { value.ln() } else { value });
        let usual = (scale.value(low), scale.value(high));
        (scale.low, scale.high) =
            axis.limits.map_or(Ok(usual), |limits| limits.over(usual, smoothing.support))?;
        ensure!((scale.high - scale.low).is_finite(), "{name} spans too much to be drawn");
        ensure!(
            !axis.is_log || scale.low > 0.0,
            "--log needs positive --limits for column {}",
            quoted(name)
        );
        Ok(Self { index, scale, smoothing, is_limited: axis.limits.is_some() })
    }

    /// Where a point is along this column.
    pub(in crate::plot) fn place(&self, point: &[f64]) -> f64 {
        let (value, centre) = (point[self.index], self.scale.low.midpoint(self.scale.high));
        let half = self.smoothing.support.width() / 2.0;
        match self.smoothing.support.is_periodic() && !self.scale.holds(value) {
            true => Support::Periodic { start: centre - half, end: centre + half }.fold(value),
            false => value,
        }
    }

    /// The curve of a density that has these heights at these places. On a logarithmic axis it is the
    /// density of the decimal log, so that areas still show probabilities.
    pub(in crate::plot) fn density_curve(
        &self,
        places: &[f64],
        heights: impl IntoIterator<Item = f64>,
    ) -> Vec<Point> {
        let stretch = |place: f64| if self.scale.is_log() { LN_10 * place } else { 1.0 };
        places
            .iter()
            .zip(heights)
            .map(|(&place, height)| [place, height * stretch(place)])
            .collect()
    }

    /// What such a curve's height is called.
    pub(in crate::plot) fn density_label(&self, label: &str) -> String {
        if self.scale.is_log() { format!("{label} of log₁₀") } else { label.to_owned() }
    }

    /// An empty panel for curves over this column, with room for a rug.
    pub(in crate::plot) fn panel_for<'a>(
        &self,
        label: &str,
        curves: impl IntoIterator<Item = &'a Vec<Point>>,
    ) -> Panel {
        let (_, top) = extremes(curves.into_iter().flatten().map(|point| point[1]));
        let top = if top.is_normal() { top } else { 1.0 };
        let ground = vec![[self.scale.low, 0.0], [self.scale.high, 0.0]];
        Panel {
            x: self.scale.clone(),
            y: Scale::new(label, -RUG_ROOM * top, (1.0 + HEADROOM) * top),
            layers: vec![Layer::Lines(vec![ground], thin(GREY))],
        }
    }
}
