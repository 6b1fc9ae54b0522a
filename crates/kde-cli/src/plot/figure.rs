//! What a picture shows. Positions are in the data's units, and sizes are in pixels.

use std::fmt::Display;

use plotters::style::RGBColor;

pub(super) type Point = [f64; 2];

/// A picture, ready to [render](Self::render).
pub(crate) struct Figure {
    pub(super) title: String,
    pub(super) layout: Layout,
    pub(super) legend: Vec<Key>,
    /// Sentences for below the panels.
    pub(super) caption: Vec<String>,
}

pub(super) enum Layout {
    /// Panels from left to right, each with its width, and their height.
    Row { panels: Vec<(Panel, f64)>, height: f64 },
    /// Row `i` has `i + 1` panels, which share their axes. The empty corner may hold one more.
    Triangle { rows: Vec<Vec<Panel>>, corner: Option<Panel> },
}

pub(super) struct Panel {
    pub(super) x: Scale,
    pub(super) y: Scale,
    /// From back to front.
    pub(super) layers: Vec<Layer>,
}

impl Panel {
    pub(super) fn holds(&self, [x, y]: Point) -> bool {
        self.x.holds(x) && self.y.holds(y)
    }
}

/// An axis.
#[derive(Clone)]
pub(super) struct Scale {
    pub(super) label: String,
    pub(super) low: f64,
    pub(super) high: f64,
    pub(super) graduation: Graduation,
}

/// How an axis is divided. All but the logarithmic one are linear.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Graduation {
    None,
    Numbers,
    Logarithmic,
    Longitudes,
    Latitudes,
}

impl Scale {
    pub(super) fn new(label: impl Into<String>, low: f64, high: f64) -> Self {
        Self { label: label.into(), low, high, graduation: Graduation::Numbers }
    }

    pub(super) fn is_log(&self) -> bool {
        self.graduation == Graduation::Logarithmic
    }

    /// A value, or its log: the quantity that grows evenly along the axis.
    pub(super) fn position(&self, value: f64) -> f64 {
        if self.is_log() { value.max(f64::MIN_POSITIVE).ln() } else { value }
    }

    /// The inverse of [`position`](Self::position).
    pub(super) fn value(&self, position: f64) -> f64 {
        if self.is_log() { position.exp() } else { position }
    }

    /// 0 at the low end and 1 at the high end.
    pub(super) fn fraction(&self, value: f64) -> f64 {
        let [value, low, high] = [value, self.low, self.high].map(|value| self.position(value));
        (value - low) / (high - low)
    }

    /// The inverse of [`fraction`](Self::fraction).
    pub(super) fn at(&self, fraction: f64) -> f64 {
        let [low, high] = [self.low, self.high].map(|value| self.position(value));
        self.value(low + fraction * (high - low)).max(self.low)
    }

    pub(super) fn holds(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

pub(super) enum Layer {
    /// Areas whose rings may nest, but never cross.
    Areas(Vec<Area>),
    Lines(Vec<Vec<Point>>, Pen),
    /// A dot beyond the axes is drawn as an arrowhead at their edge.
    Dots(Vec<(Point, Symbol)>),
    Label(Label),
}

/// Text at the first of its places that is within the axes and covers no other label, if there is one.
pub(super) struct Label {
    pub(super) text: String,
    pub(super) places: Vec<Point>,
    /// The colour of a box around it.
    pub(super) edge: Option<RGBColor>,
}

impl Label {
    pub(super) fn plain(text: impl Display, places: Vec<Point>) -> Layer {
        Layer::Label(Self { text: text.to_string(), places, edge: None })
    }

    pub(super) fn boxed(text: impl Display, places: Vec<Point>, edge: RGBColor) -> Layer {
        Layer::Label(Self { text: text.to_string(), places, edge: Some(edge) })
    }
}

pub(super) struct Area {
    /// Anticlockwise around the area, and clockwise around its holes.
    pub(super) rings: Vec<Vec<Point>>,
    pub(super) fill: RGBColor,
    /// The colour of the holes, unless other areas fill them.
    pub(super) beneath: Option<RGBColor>,
}

#[derive(Clone, Copy)]
pub(super) struct Pen {
    pub(super) colour: RGBColor,
    pub(super) width: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Symbol {
    pub(super) shape: Shape,
    pub(super) colour: RGBColor,
    pub(super) opacity: f64,
    pub(super) radius: f64,
    /// Whether it has a dark edge.
    pub(super) is_edged: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Circle,
    Square,
    Triangle,
    Diamond,
    Wedge,
    Cross,
    /// One tick of a rug plot.
    RugTick,
}

/// One line of a legend.
pub(super) struct Key {
    pub(super) swatch: Swatch,
    pub(super) text: String,
}

pub(super) enum Swatch {
    Heading,
    Patch(RGBColor),
    Line(Pen),
    Dot(Symbol),
}

impl Swatch {
    pub(super) fn named(self, text: impl Into<String>) -> Key {
        Key { swatch: self, text: text.into() }
    }
}
