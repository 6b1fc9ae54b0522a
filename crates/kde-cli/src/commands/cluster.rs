//! `kde cluster`.

use anyhow::{Result, ensure};
use kde_cluster::{Clustering, Cut, Outline};
use kde_core::Settings;

use super::{At, NEEDS_PLACE};
use crate::columnar::ColumnType::{Boolean, Index, Number};
use crate::output::{Cells, Feature, MapFormat, Results, geojson};
use crate::plot::{self, Marks, Shown};
use crate::queries::Queries;
use crate::table::{Dialect, Sheet};
use crate::task::{Job, Needs, Task};

pub(super) const EXAMPLES: &str = "\
Examples:
  kde cluster birds.csv --save groups.kde
  kde cluster groups.kde --summary
  kde cluster groups.kde --mass 0.8 --at sightings.csv
  kde cluster events.csv --geo lon,lat --output zones.geojson";

#[derive(clap::Args)]
pub(super) struct Cluster {
    #[command(flatten)]
    queries: At,

    /// Take the connected regions where the density is at least this
    #[arg(long, value_name = "L", group = "cut", allow_negative_numbers = true)]
    level: Option<f64>,

    /// Take the highest-density regions that together hold this probability
    #[arg(long, value_name = "P", group = "cut", allow_negative_numbers = true)]
    mass: Option<f64>,

    /// Take this many clusters
    #[arg(long, value_name = "K", group = "cut")]
    clusters: Option<usize>,

    /// Write one row for each cluster: its mode, then `cluster`, `density`, `prominence` (the
    /// density above its saddle), `mass` (its probability under the estimate), `share` (its
    /// fraction of the rows' weight) and `p_value` (the chance that noise gives so clear a peak)
    #[arg(long, group = "queries")]
    summary: bool,

    /// Write one row for each peak of the cluster tree: its mode, then `peak`, `parent` (the peak
    /// that it joins), `log_density`, `log_saddle_density` (where it joins), `share` and `cluster`
    #[arg(long, group = "queries")]
    tree: bool,

    /// Write the points of the clusters' outlines, in order, with `cluster`, `ring` (from 0), `hole`
    /// and `density` (two columns; with one, a ring is an interval's ends)
    #[arg(long, group = "queries")]
    contours: bool,
}

impl Task for Cluster {
    type Model = Clustering;

    fn needs(&self) -> Needs<'_> {
        Needs { at: self.queries.at.as_deref(), ..Needs::default() }
    }

    fn check(&self, columns: usize, map: Option<MapFormat>) -> Result<()> {
        let Some(format) = map else { return Ok(()) };
        if format != MapFormat::GeoJson || self.tree || self.queries.at.is_some() {
            return Err(format.refusal());
        }
        ensure!(
            columns == 2,
            "outlines are of a longitude and a latitude alone, but there are {columns} columns: pass --geo LON,LAT"
        );
        Ok(())
    }

    fn fit(&self, sheet: &Sheet, settings: Settings, _: &Dialect) -> Result<Clustering> {
        let builder = Clustering::builder().settings(settings);
        Ok(builder.cut(self.cut().unwrap_or_default()).fit(sheet.points())?)
    }

    fn reuse(&self, saved: Clustering) -> Result<Clustering> {
        Ok(self.cut().map(|cut| saved.with_cut(cut)).unwrap_or(Ok(saved))?)
    }

    fn answer(&self, clustering: &Clustering, Job { sheet, at, outputs }: Job) -> Result<()> {
        let mut marks: Option<Marks> = at.as_ref().and(outputs.for_picture());
        if outputs.results.map_format().is_some() {
            write_outlines(clustering, &mut outputs.results)?;
        } else if self.summary {
            write_summary(clustering, sheet, &mut outputs.results)?;
        } else if self.tree {
            write_tree(clustering, sheet, &mut outputs.results)?;
        } else if self.contours {
            write_contours(clustering, sheet, &mut outputs.results)?;
        } else {
            let are_own = at.is_none();
            let queries = Queries::at_or_own(at, sheet);
            let added = [("cluster", Index), ("density", Number)];
            outputs.results.write_beside(queries, &added, |batch| {
                let labels = match are_own {
                    true => clustering.labels()[batch.start..][..batch.points.len()].to_vec(),
                    false => clustering.predict(batch.points)?,
                };
                match &mut marks {
                    Some(marks) if clustering.is_of_components() => clustering
                        .with_coordinates(batch.points, |at| marks.add(at, |row| labels[row]))?,
                    Some(marks) => marks.add(batch.points, |row| labels[row])?,
                    None => {}
                }
                let densities = clustering.density(batch.points)?;
                Ok(move |row: usize, cells: &mut Cells| {
                    cells.index(labels[row]);
                    cells.number(densities[row]);
                })
            })?;
        }
        outputs.plot(sheet, |mut shown| {
            if clustering.is_of_components() {
                shown = Shown::components(clustering.kde().dimension());
            }
            plot::clusters(clustering, &shown, marks.as_ref())
        })
    }
}

impl Cluster {
    fn cut(&self) -> Option<Cut> {
        self.level.map(Cut::Level).or(self.mass.map(Cut::Mass)).or(self.clusters.map(Cut::Clusters))
    }
}

fn write_summary(clustering: &Clustering, sheet: &Sheet, results: &mut Results) -> Result<()> {
    let clusters = clustering.clusters()?;
    let added = [
        ("cluster", Index),
        ("density", Number),
        ("prominence", Number),
        ("mass", Number),
        ("share", Number),
        ("p_value", Number),
    ];
    results.write_table(sheet.feature_columns(), &added, |cells| {
        for (number, cluster) in clusters.into_iter().enumerate() {
            cells.point(&cluster.mode, sheet.categories());
            cells.index(Some(number));
            cells.numbers([
                cluster.density,
                cluster.prominence,
                cluster.mass,
                cluster.share,
                cluster.p_value,
            ]);
            cells.end_row();
        }
    })
}

fn write_outlines(clustering: &Clustering, results: &mut Results) -> Result<()> {
    ensure!(clustering.kde().place().is_some(), NEEDS_PLACE);
    let feature = |(number, (region, cluster)): (usize, (_, kde_cluster::Cluster))| {
        let properties = [
            ("cluster", number.into()),
            ("mass", cluster.mass.into()),
            ("share", cluster.share.into()),
            ("p_value", cluster.p_value.into()),
        ];
        Feature { region, properties: properties.map(|(name, value)| (name.into(), value)).into() }
    };
    let each = clustering.regions()?.into_iter().zip(clustering.clusters()?);
    results.write(&geojson(each.enumerate().map(feature).collect()))
}

fn write_contours(clustering: &Clustering, sheet: &Sheet, results: &mut Results) -> Result<()> {
    let mut rings = Vec::new();
    for contour in clustering.contours()? {
        let parts = match contour.outline {
            Outline::Interval { start, end } => vec![vec![start, end]],
            Outline::Polygon { exterior, holes } => {
                [exterior].into_iter().chain(holes).map(Vec::into_flattened).collect()
            }
        };
        let ring = |(at, values)| (values, contour.cluster, at > 0, contour.level);
        rings.extend(parts.into_iter().enumerate().map(ring));
    }
    let added = [("cluster", Index), ("ring", Index), ("hole", Boolean), ("density", Number)];
    results.write_table(sheet.feature_columns(), &added, |cells| {
        for (ring, (values, cluster, is_hole, level)) in rings.into_iter().enumerate() {
            for point in values.chunks(sheet.features().len()) {
                cells.numbers(point.iter().copied());
                cells.index(Some(cluster));
                cells.index(Some(ring));
                cells.boolean(is_hole);
                cells.number(level);
                cells.end_row();
            }
        }
    })
}

fn write_tree(clustering: &Clustering, sheet: &Sheet, results: &mut Results) -> Result<()> {
    let added = [
        ("peak", Index),
        ("parent", Index),
        ("log_density", Number),
        ("log_saddle_density", Number),
        ("share", Number),
        ("cluster", Index),
    ];
    results.write_table(sheet.feature_columns(), &added, |cells| {
        for (number, peak) in clustering.tree().into_iter().enumerate() {
            cells.point(&peak.mode, sheet.categories());
            cells.index(Some(number));
            cells.index(peak.parent);
            cells.numbers([peak.log_density, peak.log_saddle_density, peak.share]);
            cells.index(peak.cluster);
            cells.end_row();
        }
    })
}
