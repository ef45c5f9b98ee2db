//! Thumbnails that are part of the page.

use std::path::Path;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use instar_data::{Photo, Rect};
use maud::{Html, Output, ToHtml, html};

use crate::terminal::printable;

/// A thumbnail's longer side, in pixels. One adds about 8 kB to a page.
const SIDE: f32 = 160.0;
const QUALITY: u8 = 70;
/// A box is shown in a square this many times its longer side, and of at least so many pixels.
const CONTEXT: f32 = 1.5;
const LEAST_CONTEXT: f32 = 64.0;

/// A thumbnail with a caption. The photo is read when this is put into markup.
pub struct Picture<'a> {
    /// The photo.
    pub path: &'a Path,
    /// A box to close in on and outline; `None` shows the whole photo.
    pub region: Option<Rect>,
    /// Lines of text, of which the first stands out.
    pub caption: Vec<String>,
}

/// Pictures that belong together, in a frame.
pub fn card(pictures: Html) -> Html {
    html! { div.card { (pictures) } }
}

impl ToHtml for Picture<'_> {
    fn append_html_to(&self, output: &mut Output) {
        // One photo that has gone should not cost the whole report.
        let thumbnail = self.thumbnail().unwrap_or_else(|error| html! { (format!("{error:#}")) });
        output.push(figure(thumbnail, &self.caption));
    }
}

/// A small PNG with a caption.
pub fn drawing(png: &[u8], caption: &[String]) -> Html {
    figure(
        html! { img src={ "data:image/png;base64," (BASE64_STANDARD.encode(png)) } alt=""; },
        caption,
    )
}

fn figure(thumbnail: Html, caption: &[String]) -> Html {
    html! {
        figure {
            div.thumbnail { (thumbnail) }
            figcaption { @for line in caption { div { (printable(line)) } } }
        }
    }
}

impl Picture<'_> {
    fn thumbnail(&self) -> Result<Html> {
        let photo = Photo::open(self.path)?;
        let shown =
            self.region.map_or(photo.whole(), |rect| around(rect).intersection(&photo.whole()));
        let scale = SIDE / shown.width().max(shown.height()).max(1.0);
        let [width, height] =
            [shown.width(), shown.height()].map(|side| (side * scale).round().max(1.0) as u32);
        let jpeg = photo.viewer().view(shown, width, height)?.to_jpeg(QUALITY)?;
        let outline = self.region.map(|rect| {
            let rect = rect.mapped(&shown, &Rect::whole(width, height));
            let (left, top, width, height) = (rect.left, rect.top, rect.width(), rect.height());
            format!("left:{left:.0}px;top:{top:.0}px;width:{width:.0}px;height:{height:.0}px")
        });
        Ok(html! {
            div {
                img src={ "data:image/jpeg;base64," (BASE64_STANDARD.encode(jpeg)) } alt="";
                @if let Some(outline) = outline { span style=(outline) {} }
            }
        })
    }
}

fn around(rect: Rect) -> Rect {
    let side = (CONTEXT * rect.width().max(rect.height())).max(LEAST_CONTEXT);
    let [left, top] = [rect.left + rect.right, rect.top + rect.bottom].map(|it| (it - side) / 2.0);
    Rect::at(left, top, side, side)
}
