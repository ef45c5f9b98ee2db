//! Reports as one HTML file, which runs no script and needs no other file.
//!
//! HTML is built with [`maud`], which escapes whatever text is put into it.

mod matrix;
mod picture;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use instar_core::files::{Existing, write_atomically};
pub use matrix::confusion;
use maud::{DOCTYPE, Html, html};
pub use picture::{Picture, card, drawing};

use crate::{paths::claim_output, terminal::printable};

/// Has the browser enforce what this module promises.
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

/// `--report`, for the commands that can write their findings as a page too.
#[derive(Args)]
pub struct ReportChoice {
    /// Also write a web page, with pictures
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Replace that file if it is there
    #[arg(long, requires = "report")]
    overwrite: bool,
}

impl ReportChoice {
    /// Where the page goes, if one was asked for. It fails now if that may not be written.
    pub fn claim<'a>(
        &self,
        read: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Option<(&Path, Existing)>> {
        let claimed = |path| Ok((path, claim_output(path, self.overwrite, read)?));
        self.report.as_deref().map(claimed).transpose()
    }
}

/// Writes a whole page around `body`.
pub fn write(path: &Path, existing: Existing, title: &str, body: Html) -> Result<()> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (printable(title)) }
                style { (Html::from_already_escaped_const(include_str!("style.css"))) }
            }
            body {
                h1 { (printable(title)) }
                (body)
                footer { "Made by instar " (env!("CARGO_PKG_VERSION")) }
            }
        }
    };
    write_atomically(path, existing, |file| Ok(file.write_all(page.into_string().as_bytes())?))
}

/// A heading, words on how to read what follows, and that.
pub fn section(heading: &str, advice: &str, content: Html) -> Html {
    html! { section { h2 { (heading) } p.advice { (advice) } (content) } }
}

/// Takes what [`crate::table::table`] takes. The first row is the header.
pub fn table(rows: &[Vec<String>], text_columns: usize) -> Html {
    html! {
        table {
            @for (number, row) in rows.iter().enumerate() {
                tr {
                    @for (column, cell) in row.iter().enumerate() {
                        @let is_number = column >= text_columns;
                        @if number == 0 {
                            th.number[is_number] { (printable(cell)) }
                        } @else {
                            td.number[is_number] { (printable(cell)) }
                        }
                    }
                }
            }
        }
    }
}

/// Draws no more than `most` items, which keeps a page small, and says how many were left out.
pub fn at_most<T>(most: usize, items: &[T], draw: impl FnOnce(&[T]) -> Html) -> Html {
    html! {
        (draw(&items[..most.min(items.len())]))
        @if items.len() > most {
            p.more { (items.len() - most) " more left out; " code { "--format json" } " has all." }
        }
    }
}

/// Cards, or other blocks, side by side on as many lines as they need.
pub fn gallery(cards: impl IntoIterator<Item = Html>) -> Html {
    html! { div.gallery { @for card in cards { (card) } } }
}
