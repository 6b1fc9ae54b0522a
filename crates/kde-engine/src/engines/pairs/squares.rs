//! The two inner loops: squared distances from queries to a leaf's rows, then sums of the profile.
//!
//! Between the loops the distances stay in the first-level cache. A query's least distance decides
//! whether it can skip the second loop, and whether its reference must move.

use fearless_simd::prelude::*;

use super::distances::RunSquares;
use super::lanes::{LaneSet, Lanes};
use super::leaf::{LEAF_RUNS, Layout, Leaf, RowRun};
use crate::engines::profile::{Formula, ProfileLoop, VectorProfile};
use crate::simd::{Packed, Vector};

pub(super) struct Squares {
    lanes: Vec<OneQuery>,
}

#[derive(Clone)]
struct OneQuery {
    runs: [RowRun; LEAF_RUNS],
    /// The least of the runs' vectors.
    least: Packed<1>,
}

impl Squares {
    pub(super) fn new(lanes: usize) -> Self {
        let empty = OneQuery { runs: [RowRun::splat(0.0); LEAF_RUNS], least: Packed::splat(0.0) };
        Self { lanes: vec![empty; lanes] }
    }

    /// Measures each run of a leaf for each of `lanes`, `N` at a time. A run stays in cache for all
    /// of them.
    #[inline(always)]
    pub(super) fn fill<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        lanes: LaneSet,
        layout: &Layout,
        measure: impl Fn(&[RowRun], [usize; N]) -> [RunSquares<S>; N],
    ) {
        let queries = &mut self.lanes[..];
        simd.vectorize(
            #[inline(always)]
            move || {
                for (at, run) in layout.runs().enumerate().take(LEAF_RUNS) {
                    for group in lanes.groups() {
                        let all = measure(run, group);
                        for member in 0..N {
                            let (query, squares) = (&mut queries[group[member]], all[member]);
                            let least = squares[0].min(squares[1]).min(squares[2].min(squares[3]));
                            query.runs[at].store(squares);
                            let least =
                                if at == 0 { least } else { least.min(query.least.load(simd)[0]) };
                            query.least.store([least]);
                        }
                    }
                }
            },
        );
    }

    /// Multiplies by the leaf's narrowing.
    #[inline(always)]
    pub(super) fn narrow<S: Simd>(&mut self, simd: S, lanes: LaneSet, leaf: &Leaf) {
        for lane in lanes {
            let (query, mut least) = (&mut self.lanes[lane], Vector::splat(simd, f64::INFINITY));
            for (run, narrowing) in query.runs.iter_mut().zip(&leaf.narrowing) {
                let mut squares = run.load(simd);
                for (square, narrowing) in squares.iter_mut().zip(narrowing.load(simd)) {
                    *square *= narrowing;
                    least = least.min(*square);
                }
                run.store(squares);
            }
            query.least.store([least]);
        }
    }

    #[inline(always)]
    pub(super) fn least<S: Simd>(&self, simd: S, lane: usize) -> f64 {
        self.lanes[lane].least.load(simd)[0].reduce_min()
    }

    #[inline(always)]
    pub(super) fn runs_mut(&mut self, lane: usize) -> &mut [RowRun] {
        &mut self.lanes[lane].runs
    }

    /// Finds a query's least distance again, after [some have changed](Self::runs_mut).
    #[inline(always)]
    pub(super) fn find_least<S: Simd>(&mut self, simd: S, lane: usize, leaf: &Leaf) {
        let (query, mut least) = (&mut self.lanes[lane], Vector::splat(simd, f64::INFINITY));
        for run in &query.runs[..leaf.weights.len()] {
            let squares = run.load(simd);
            least = least.min(squares[0].min(squares[1]).min(squares[2].min(squares[3])));
        }
        query.least.store([least]);
    }

    /// For each of `lanes`, the sum over the leaf of weight times ratio; 0 for the other lanes.
    #[inline(always)]
    pub(super) fn totals<S: Simd>(
        &self,
        simd: S,
        profile: &VectorProfile,
        lanes: LaneSet,
        leaf: &Leaf,
        references: &Lanes,
    ) -> Lanes {
        let mut totals = Lanes::splat(0.0);
        let (queries, weights) = (&self.lanes[..], &leaf.weights[..]);
        profile
            .apply(simd, Totals { simd, lanes, queries, weights, references, totals: &mut totals });
        totals
    }
}

struct Totals<'a, S> {
    simd: S,
    lanes: LaneSet,
    queries: &'a [OneQuery],
    weights: &'a [RowRun],
    references: &'a Lanes,
    totals: &'a mut Lanes,
}

impl<S: Simd> ProfileLoop<Vector<S>> for Totals<'_, S> {
    #[inline(always)]
    fn run(self, ratio: impl Formula<Vector<S>>, _: impl Formula<Vector<S>>) {
        let simd = self.simd;
        for lane in self.lanes {
            let reference = Vector::splat(simd, self.references[lane]);
            let mut totals = [Vector::splat(simd, 0.0); 2];
            for (squares, weights) in self.queries[lane].runs.iter().zip(self.weights) {
                for (at, (squares, weights)) in squares.0.iter().zip(&weights.0).enumerate() {
                    let ratios = ratio(Vector::load_array_ref(simd, squares), reference);
                    totals[at % 2] =
                        ratios.mul_add(Vector::load_array_ref(simd, weights), totals[at % 2]);
                }
            }
            self.totals[lane] = (totals[0] + totals[1]).reduce_sum();
        }
    }
}
