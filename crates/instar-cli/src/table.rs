//! Aligned columns of text.

use console::{Alignment, measure_text_width, pad_str};

use crate::terminal::printable;

pub type Rows = Vec<Vec<String>>;

/// The width that text takes on a terminal.
pub fn width(text: &str) -> usize {
    measure_text_width(&printable(text))
}

/// One line. Each column has a width and an alignment.
pub fn row(cells: &[impl AsRef<str>], columns: &[(usize, Alignment)]) -> String {
    let cells = cells.iter().zip(columns);
    let cells: Vec<_> = cells
        .map(|(cell, &(width, side))| {
            pad_str(&printable(cell.as_ref()), width, side, None).into_owned()
        })
        .collect();
    cells.join("  ").trim_end().to_owned() + "\n"
}

/// Lines whose first `text_columns` are set to the left, and the rest, as numbers, to the right.
pub fn table(rows: &[Vec<String>], text_columns: usize) -> String {
    let column = |index: usize| {
        let widest = rows.iter().filter_map(|row| row.get(index)).map(|cell| width(cell)).max();
        (widest.unwrap_or(0), if index < text_columns { Alignment::Left } else { Alignment::Right })
    };
    let columns: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(column).collect();
    rows.iter().map(|cells| row(cells, &columns)).collect()
}

/// A row for [`table`] from anything that can be displayed.
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
pub(crate) use cells;
