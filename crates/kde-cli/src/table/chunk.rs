//! Parsing blocks, in parallel.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::block::Body;
use super::categories::UNSEEN;
use super::flaw::Flaw;
use super::rows::{LineCounts, Rows};
use super::{Block, Header, Schema, footer};
use crate::report;

/// A block whose rows have been checked.
pub(super) struct Chunk {
    pub(super) block: Block,
    /// The number of valid rows.
    pub(super) len: usize,
    /// Where each of the others starts, and what was wrong with the first.
    pub(super) dropped: Vec<usize>,
    first_flaw: Option<String>,
    counts: LineCounts,
}

/// The chunks, and the features of their valid rows, one row after another.
pub(super) fn parse_all(schema: &Schema, blocks: Vec<Block>) -> Result<(Vec<Chunk>, Vec<f64>)> {
    let width = schema.roles.features.len();
    // In text, each cell of a row takes at least a delimiter.
    let room = |block: &Block| match block.body {
        Body::Text(_) => width * block.lines.min(block.size / schema.least_width.max(1) + 1),
        Body::Parquet(_) => width * block.lines,
    };
    let rooms: Vec<usize> = blocks.iter().map(room).collect();
    let mut values = vec![0.0; rooms.iter().sum()];
    let mut rest = &mut values[..];
    let parts: Vec<_> = rooms.iter().filter_map(|&room| rest.split_off_mut(..room)).collect();

    let parse = |(block, part)| Chunk::parse(schema, block, part);
    let outcomes: Vec<Result<Chunk>> = blocks.into_par_iter().zip(parts).map(parse).collect();
    let chunks = outcomes.into_iter().collect::<Result<Vec<Chunk>>>()?;

    let (mut from, mut to) = (0, 0);
    for (chunk, room) in chunks.iter().zip(rooms) {
        values.copy_within(from..from + chunk.len * width, to);
        (from, to) = (from + room, to + chunk.len * width);
    }
    values.truncate(to);
    Ok((chunks, values))
}

impl Chunk {
    fn parse(schema: &Schema, block: Block, values: &mut [f64]) -> Result<Self> {
        let width = schema.roles.features.len();
        let summaries = if block.is_last { footer::summaries(schema, &block) } else { Vec::new() };
        let (mut len, mut dropped, mut first_flaw) = (0, Vec::new(), None);
        let mut rows = block.rows(schema.format.grammar);
        while rows.advance() {
            let flaw = match schema.read(&rows, &mut values[len * width..]) {
                _ if summaries.contains(&rows.start()) => Flaw::Totals,
                Err(flaw) => flaw,
                Ok(()) => {
                    len += 1;
                    continue;
                }
            };
            let describe = || flaw.describe(schema, &rows, block.line_at(rows.start()));
            if !schema.drops_bad_rows || !flaw.can_be_dropped() {
                let hint = " (--drop-bad-rows leaves out such rows)";
                bail!("{}{}", describe(), if flaw.suits_dropping(&rows) { hint } else { "" });
            }
            first_flaw.get_or_insert_with(describe);
            dropped.push(rows.start());
        }
        let counts = rows.counts();
        Ok(Self { block, len, dropped, first_flaw, counts })
    }

    /// Visits the valid rows.
    pub(super) fn for_each_row(&self, schema: &Schema, mut visit: impl FnMut(&Rows)) {
        let mut dropped = self.dropped.iter().peekable();
        let mut rows = self.block.rows(schema.format.grammar);
        while rows.advance() {
            if dropped.next_if_eq(&&rows.start()).is_none() {
                visit(&rows);
            }
        }
    }
}

/// A count of the rows that were not read as data, and of those that had gaps.
#[derive(Default)]
pub(super) struct Skipped {
    rows_with_gaps: usize,
    /// By column.
    gaps: BTreeMap<usize, usize>,
    /// Likewise, the cells whose category the sample did not have.
    unseen: BTreeMap<usize, usize>,
    counts: LineCounts,
    dropped: usize,
    first_flaw: Option<String>,
}

impl Skipped {
    pub(super) fn add(&mut self, schema: &Schema, chunks: &[Chunk], values: &[f64]) {
        let features = &schema.roles.features;
        // This pass has no branch, and settles the usual case.
        let has_gaps = values.iter().fold(false, |any, value| any | value.is_nan());
        for row in values.chunks(features.len()).take_while(|_| has_gaps) {
            let is_gap = |(column, value): &(&usize, &f64)| {
                value.is_nan() && **column < schema.header.columns.len()
            };
            let mut gaps = features.iter().zip(row).filter(is_gap).peekable();
            self.rows_with_gaps += usize::from(gaps.peek().is_some());
            gaps.for_each(|(&column, _)| *self.gaps.entry(column).or_default() += 1);
        }
        for at in (0..features.len()).filter(|&at| schema.categories[at].is_some()) {
            let unseen = values.chunks(features.len()).filter(|row| row[at] == UNSEEN);
            unseen.for_each(|_| *self.unseen.entry(features[at]).or_default() += 1);
        }
        for chunk in chunks {
            self.counts.blanks += chunk.counts.blanks;
            self.counts.comments += chunk.counts.comments;
            self.counts.hash_rows += chunk.counts.hash_rows;
            self.dropped += chunk.dropped.len();
            self.first_flaw = self.first_flaw.take().or_else(|| chunk.first_flaw.clone());
        }
    }

    pub(super) fn report(&self, header: &Header) {
        let file = header.file();
        let by_column = |counts: &BTreeMap<usize, usize>| {
            report::list(counts.iter().map(|(&at, count)| format!("{} ({count})", header.name(at))))
        };
        if self.rows_with_gaps > 0 {
            let (rows, columns) = (self.rows_with_gaps, by_column(&self.gaps));
            report::note(format_args!("{file}: rows with gaps: {rows}, in {columns}"));
        }
        if !self.unseen.is_empty() {
            let columns = by_column(&self.unseen);
            report::note(format_args!("{file}: categories that the model never saw, in {columns}"));
        }
        let counts = [
            ("blank rows skipped", self.counts.blanks),
            ("comments skipped", self.counts.comments),
            ("lines that start with # but are read as rows", self.counts.hash_rows),
        ];
        for (what, count) in counts.into_iter().filter(|&(_, count)| count > 0) {
            report::note(format_args!("{file}: {what}: {count}"));
        }
        if let Some(flaw) = &self.first_flaw {
            report::note(format_args!("bad rows dropped: {}, the first at {flaw}", self.dropped));
        }
    }
}
