//! Level sets as polygons with an area, in the form that maps take.

use kde_core::Place;

use super::{Contour, Outline};
use crate::{Clustering, Cut, Error, Kde, Result};

/// The part of a plane or a sphere that lies inside some contours.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Region {
    /// The density along its border.
    pub level: f64,
    /// In the squared units of the bandwidth: km^2 on the Earth.
    pub area: f64,
    /// Each is an anticlockwise ring and then its clockwise holes, and each ring ends where it starts. A
    /// place's vertex is its longitude and its latitude in degrees, and a polygon is cut in two at the
    /// date line. That is what GeoJSON asks for (RFC 7946).
    pub polygons: Vec<Vec<Vec<[f64; 2]>>>,
}

impl Region {
    /// For each probability, the highest-density region that holds it. The estimate must have two columns.
    ///
    /// ```
    /// use kde_cluster::{Kde, Region};
    ///
    /// let kde = Kde::builder().geographic(0, 1).bandwidth(10.0).fit(&[[180.0, -17.0]])?;
    /// let half = &Region::holding(&kde, &[0.5])?[0];
    /// assert!(half.polygons.len() == 2 && (half.area - 435.5).abs() < 0.5);
    /// # Ok::<(), kde_cluster::Error>(())
    /// ```
    pub fn holding(kde: &Kde, probabilities: &[f64]) -> Result<Vec<Self>> {
        if kde.dimension() != 2 {
            return Err(Error::NoRegions { found: kde.dimension() });
        }
        let log_levels = kde.log_levels_holding(probabilities)?;
        let mut order = Vec::from_iter(0..log_levels.len());
        order.sort_by(|&a, &b| log_levels[a].total_cmp(&log_levels[b]));
        // The lowest level comes first, since its tree mostly serves the others.
        let (mut regions, mut last) = (Vec::new(), None::<Clustering>);
        for at in order {
            let (cut, log_level) = (Cut::Mass(probabilities[at]), Some(log_levels[at]));
            let clustering = match last {
                Some(last) => last.cut_at(cut, log_level)?,
                None => Clustering::new(kde.clone(), None, cut, log_level)?,
            };
            regions.push((at, Self::new(clustering.level(), &clustering.contours()?, kde.place())));
            last = Some(clustering);
        }
        regions.sort_by_key(|region| region.0);
        Ok(regions.into_iter().map(|region| region.1).collect())
    }

    fn new(level: f64, contours: &[Contour], place: Option<Place>) -> Self {
        let ring = |ring: &Vec<[f64; 2]>| {
            let Some(place) = place else { return ring.clone() };
            let degrees = |vertex: &[f64; 2]| {
                place.columns().map(|at| vertex[at] / place.sphere.turn() * 360.0)
            };
            let mut ring = Vec::from_iter(ring.iter().map(degrees));
            if place.latitude < place.longitude {
                ring.reverse();
            }
            ring
        };
        let polygons = contours.iter().filter_map(|contour| match &contour.outline {
            Outline::Polygon { exterior, holes } => {
                Some([exterior].into_iter().chain(holes).map(ring).collect())
            }
            Outline::Interval { .. } => None,
        });
        let polygons: Vec<Vec<Vec<[f64; 2]>>> = polygons.collect();
        // The trapezoidal rule, on Lambert's cylindrical map if there is a sphere.
        let on_map = |[x, y]: [f64; 2]| match place.map(|place| place.sphere.radius()) {
            Some(radius) => [radius * x.to_radians(), radius * y.to_radians().sin()],
            None => [x, y],
        };
        let area = |ring: &Vec<[f64; 2]>| -> f64 {
            let (base, sides) =
                (on_map(ring[0])[1], ring.array_windows().map(|side| side.map(on_map)));
            sides.map(|[from, to]| (from[0] - to[0]) * (from[1].midpoint(to[1]) - base)).sum()
        };
        Self { level, area: polygons.iter().flatten().map(area).sum(), polygons }
    }
}

impl Clustering {
    /// For each cluster, the region inside its [`contours`](Self::contours). There must be two columns.
    pub fn regions(&self) -> Result<Vec<Region>> {
        if self.dimension() != 2 {
            return Err(Error::NoRegions { found: self.dimension() });
        }
        let contours = self.contours()?;
        let region = |own: &[Contour]| Region::new(own[0].level, own, self.kde().place());
        Ok(contours.chunk_by(|a, b| a.cluster == b.cluster).map(region).collect())
    }
}
