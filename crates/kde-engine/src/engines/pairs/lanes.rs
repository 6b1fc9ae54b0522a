//! The queries of a block, one in each vector lane.

use fearless_simd::mask64x8;
use fearless_simd::prelude::*;

use crate::simd::{Packed, Vector, WIDTH};

/// One value for each query.
pub(super) type Lanes = Packed<LANE_VECTORS>;
pub(super) const LANE_VECTORS: usize = 4;
pub(super) const LANES: usize = LANE_VECTORS * WIDTH;

/// Some of the queries, as one bit for each lane.
#[derive(Clone, Copy, Default)]
pub(super) struct LaneSet(u64);

impl LaneSet {
    pub(super) fn first(count: usize) -> Self {
        Self((1 << count) - 1)
    }

    #[inline(always)]
    pub(super) fn of(lane: usize) -> Self {
        Self(1 << lane)
    }

    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub(super) fn len(self) -> u32 {
        self.0.count_ones()
    }

    #[inline(always)]
    pub(super) fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    #[inline(always)]
    pub(super) fn with(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }

    /// The members that are left over from groups of this size.
    #[inline(always)]
    pub(super) fn odd_ones(self, size: u32) -> Self {
        let mut rest = self;
        (0..self.len() % size).for_each(|_| rest.0 &= rest.0 - 1);
        self.without(rest)
    }

    /// The members, `N` at a time. The last group is made up with copies of a member.
    #[inline(always)]
    pub(super) fn groups<const N: usize>(mut self) -> impl Iterator<Item = [usize; N]> {
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let mut group = [self.next()?; N];
                group[1..].iter_mut().for_each(|lane| *lane = self.next().unwrap_or(*lane));
                Some(group)
            },
        )
    }

    /// The members whose value is above their limit.
    #[inline(always)]
    pub(super) fn above<S: Simd>(
        self,
        values: [Vector<S>; LANE_VECTORS],
        limits: [Vector<S>; LANE_VECTORS],
    ) -> Self {
        let mut bits = 0;
        for at in 0..LANE_VECTORS {
            bits |= values[at].simd_gt(limits[at]).to_bitmask() << (at * WIDTH);
        }
        Self(self.0 & bits)
    }

    /// The members' values, and 0 in the other lanes.
    #[inline(always)]
    pub(super) fn only<S: Simd>(
        self,
        mut values: [Vector<S>; LANE_VECTORS],
    ) -> [Vector<S>; LANE_VECTORS] {
        for (at, value) in values.iter_mut().enumerate() {
            let is_member = mask64x8::from_bitmask(value.simd, self.0 >> (at * WIDTH));
            *value = is_member.select(*value, Vector::splat(value.simd, 0.0));
        }
        values
    }
}

impl Iterator for LaneSet {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lane = (self.0 != 0).then_some(self.0.trailing_zeros() as usize % LANES)?;
        self.0 &= self.0 - 1;
        Some(lane)
    }
}
