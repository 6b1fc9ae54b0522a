//! The images of a point, in the other copies of the supports, that matter to its density.
//!
//! # What is left out
//!
//! Write `p(r)` for the kernel profile, with distances in bandwidths. An image at distance `r` from
//! the bounding box of the rows has a kernel sum of at most `p(r)`. Past a radius `R`,
//! `p(r) <= p(R)^(7/8) p(r)^(1/8)`. The second factor, summed over all images, is at most a product
//! over the columns: of 2 for a column with one bound, and of `3 + 16 / W` for one of width `W`.
//! That gives the first cut-off, the radius past which all images together are negligible.
//!
//! Far out in a tail that radius is large, so there is a second cut-off. Along a column of finite
//! width, the query has an image within `W` of every row. Compared with that one, the images more
//! than `W + R` away are negligible in the same sense: for the Gaussian because it is a product
//! over the columns, and for the exponential because it is allowed only in one dimension.
//!
//! A bandwidth matrix may correlate only columns that have no images, so all of this holds for it.

use kde_engine::Model;
use kde_kernels::SUPPORT_SQUARED;

use crate::{Error, Kernel, Result, Support};

/// The most images that a point may have within a kernel's reach. It bounds the time and memory of
/// one query.
const MOST_IMAGES: usize = 1 << 17;

/// Lists images for one model.
pub(super) struct Images<'a> {
    model: &'a Model,
    supports: &'a [Support],
    /// The columns that have images, each with the farthest copy of its support that can matter.
    folded: Vec<(usize, i32)>,
    /// The columns that have no images.
    open: Vec<usize>,
    /// The log of the sum of `p(r)^(1/8)` over all images.
    log_count: f64,
}

impl<'a> Images<'a> {
    /// `log_negligible` is the log of the part of a density that the second cut-off may lose.
    pub(super) fn new(
        model: &'a Model,
        supports: &'a [Support],
        log_negligible: f64,
    ) -> Result<Self> {
        let (folded, open): (Vec<usize>, _) =
            (0..supports.len()).partition(|&column| supports[column].has_images());
        let widths =
            folded.iter().map(|&column| supports[column].width() / model.metric.per_axis()[column]);
        let finite = folded.iter().find(|&&column| supports[column].width().is_finite());
        check_kernel(model, finite.copied())?;
        if let Some(matrix) = model.metric.matrix()
            && folded.iter().any(|&at| matrix.column(at).iter().filter(|x| **x != 0.0).count() > 1)
        {
            return Err(Error::SupportWithMatrix);
        }

        let bound = |width: f64| if width.is_finite() { 3.0 + 16.0 / width } else { 2.0 };
        let log_count = widths.clone().map(|width| bound(width).ln()).sum::<f64>();
        let drop = log_count + (folded.len() as f64).ln() - log_negligible;
        let reach = squared_reach(model, drop).sqrt();
        let count =
            |width: f64| if width.is_finite() { 3.0 + 2.0 * (reach / width).floor() } else { 2.0 };
        let images: f64 = widths.clone().map(count).product();
        if images > MOST_IMAGES as f64 {
            return Err(Error::TooManyImages { images, limit: MOST_IMAGES });
        }
        let farthest = widths.map(|width| count(width) as i32 / 2 + 1);
        let folded = folded.iter().copied().zip(farthest).collect();
        Ok(Self { model, supports, folded, open, log_count })
    }

    /// Appends the images of a point in the supports, other than itself, until those left out have
    /// a sum of at most `exp(log_negligible)`. For each image, `mirrors` is told which of its
    /// columns are [`mirrored`](Self::mirrored).
    pub(super) fn list(
        &self,
        point: &[f64],
        log_negligible: f64,
        images: &mut Vec<f64>,
        mut mirrors: impl FnMut(u32),
    ) {
        let squared_reach = squared_reach(self.model, self.log_count - log_negligible);
        // Most points have no image in reach. If neither adjacent copy has one, no further copy
        // does.
        let has_image = |&(column, _): &(usize, i32)| {
            let images = [-1, 1].map(|copy| self.supports[column].image(point[column], copy));
            images.iter().any(|&x| self.squared_gap(column, x) <= squared_reach)
        };
        if !self.folded.iter().any(has_image) {
            return;
        }
        let gaps = self.open.iter().map(|&column| self.squared_gap(column, point[column]));
        let used = if self.model.metric.matrix().is_some() {
            gaps.fold(0.0, f64::max)
        } else {
            gaps.sum()
        };
        // The last point in `images` is the one being worked on.
        images.extend_from_slice(point);
        self.descend(&self.folded, point, [used, squared_reach], (false, 0), images, &mut mirrors);
        images.truncate(images.len() - point.len());
    }

    /// The columns in which an image is a mirror image. `mirrors` has one bit for each column that
    /// has images, and [`MOST_IMAGES`] allows at most 17 such columns.
    pub(super) fn mirrored(&self, mirrors: u32) -> impl Iterator<Item = usize> {
        let columns = self.folded.iter().rev().enumerate();
        columns.filter(move |(bit, _)| mirrors >> bit & 1 == 1).map(|(_, &(column, _))| column)
    }

    /// Tries each copy in the first of the `folded` columns, and recurses on the others. `used` is
    /// the squared distance from the rows' bounding box in the columns that are fixed so far.
    fn descend(
        &self,
        folded: &[(usize, i32)],
        point: &[f64],
        [used, squared_reach]: [f64; 2],
        (has_moved, mirrors): (bool, u32),
        images: &mut Vec<f64>,
        found: &mut impl FnMut(u32),
    ) {
        let Some((&(column, farthest), rest)) = folded.split_first() else {
            if has_moved {
                images.extend_from_within(images.len() - point.len()..);
                found(mirrors);
            }
            return;
        };
        let support = self.supports[column];
        let image = |copy: i32| {
            let x = support.image(point[column], copy);
            let used = used + self.squared_gap(column, x);
            (copy.abs() <= farthest && x.is_finite() && used <= squared_reach).then_some((x, used))
        };
        for copy in support.copies(|copy| image(copy).is_some()) {
            let Some((x, used)) = image(copy) else { continue };
            let last = images.len() - point.len();
            images[last + column] = x;
            let moves = (has_moved || copy != 0, mirrors << 1 | u32::from(support.mirrors(copy)));
            self.descend(rest, point, [used, squared_reach], moves, images, found);
        }
    }

    /// The squared distance from a coordinate to the rows' range, in bandwidths.
    fn squared_gap(&self, column: usize, x: f64) -> f64 {
        let (low, high) = self.model.sources.range(column);
        ((low - x).max(x - high).max(0.0) / self.model.metric.per_axis()[column]).powi(2)
    }
}

/// Checks that the bounds above apply. `endless_column` is a column with two bounds or a period, if
/// there is one.
fn check_kernel(model: &Model, endless_column: Option<usize>) -> Result<()> {
    let kernel = model.kernel.kernel();
    let falls_quickly = match kernel {
        Kernel::Gaussian => true,
        Kernel::Exponential => model.sources.dimension() == 1,
        _ => kernel.is_compact(),
    };
    match endless_column {
        Some(column) if !falls_quickly => {
            Err(Error::SupportWithHeavyTails { column, kernel: kernel.name().to_owned() })
        }
        _ => Ok(()),
    }
}

/// The `R^2` at which `p(R)^(7/8)` has fallen to `exp(-drop)`; infinite for a heavy tail.
fn squared_reach(model: &Model, drop: f64) -> f64 {
    let drop = drop.max(0.0) * (8.0 / 7.0);
    match model.kernel.kernel() {
        Kernel::Gaussian => 2.0 * drop,
        Kernel::Exponential => drop * drop,
        // With room for the rounding of a gap.
        kernel if kernel.is_compact() => SUPPORT_SQUARED + 1e-9,
        _ => f64::INFINITY,
    }
}
