//! Places a graph as the tree of what declares or contains what: a column for each depth, and a row for each leaf.
//!
//! Order is no guide to placing, because that between classes is full of cycles.

use kukla_preview::graph::Graph;

pub const BOX_HEIGHT: usize = 22;
pub const PADDING: usize = 8;
/// Longer labels are cut.
pub const MAX_CHARACTERS: usize = 48;
/// Between columns.
pub const GAP: usize = 64;
const ROW_HEIGHT: usize = 28;
const MARGIN: usize = 24;

#[derive(Clone, Copy)]
pub struct Frame {
    pub x: usize,
    pub y: usize,
    pub width: usize,
}

pub struct Layout {
    pub frames: Vec<Frame>,
    pub width: usize,
    pub height: usize,
}

#[derive(Clone, Copy)]
struct Cell {
    column: usize,
    row: usize,
}

impl Layout {
    pub fn new(graph: &Graph) -> Self {
        let cells = cells(&graph.parents);
        let mut widths = vec![0; cells.iter().map(|cell| cell.column + 1).max().unwrap_or(0)];
        for (cell, label) in cells.iter().zip(&graph.vertices) {
            // A character of a 12 px monospace font is about 7.25 px wide.
            let width = label.chars().count().min(MAX_CHARACTERS) * 29 / 4 + 2 * PADDING;
            widths[cell.column] = widths[cell.column].max(width);
        }
        let starts: Vec<_> =
            widths.iter().scan(MARGIN, |x, width| Some(std::mem::replace(x, *x + width + GAP))).collect();
        let frame = |cell: &Cell| Frame {
            x: starts[cell.column],
            y: MARGIN + cell.row * ROW_HEIGHT,
            width: widths[cell.column],
        };
        let frames: Vec<_> = cells.iter().map(frame).collect();
        let width = frames.iter().map(|frame| frame.x + frame.width).max().unwrap_or(0) + GAP;
        let height = frames.iter().map(|frame| frame.y + BOX_HEIGHT).max().unwrap_or(0) + MARGIN;
        Self { frames, width, height }
    }
}

/// A first child shares its parent's row. Classes that contain each other have no root, so the first stands as one.
fn cells(parents: &[Option<usize>]) -> Vec<Cell> {
    let mut children = vec![Vec::new(); parents.len()];
    for (vertex, parent) in parents.iter().enumerate() {
        parent.iter().for_each(|&parent| children[parent].push(vertex));
    }
    let roots = (0..parents.len()).filter(|&vertex| parents[vertex].is_none());
    let mut pending: Vec<_> = roots.chain(0..parents.len()).rev().map(|vertex| (vertex, 0)).collect();
    let (mut cells, mut last) = (vec![None; parents.len()], None::<Cell>);
    while let Some((vertex, column)) = pending.pop() {
        if cells[vertex].is_none() {
            let row = last.map_or(0, |last| last.row + usize::from(column <= last.column));
            last = Some(Cell { column, row });
            cells[vertex] = last;
            pending.extend(children[vertex].iter().rev().map(|&child| (child, column + 1)));
        }
    }
    cells.into_iter().flatten().collect()
}
