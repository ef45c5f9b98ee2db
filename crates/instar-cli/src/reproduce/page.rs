//! A study's report on one split, with its tables also written as CSV.

use std::path::Path;

use anyhow::Result;
use instar_core::{Answering, Identifier, Model, detect::crop_of, record::Status};
use instar_data::{Photo, Rect, draw_heat};
use maud::{Html, html};

use super::{
    outcome::{Outcome, Scored},
    plan::{Network, Study, Table},
    round::{Outcomes, Round, model_file, write_csv},
    tables,
};
use crate::{
    html::{Picture, card, confusion, drawing, gallery, section, table},
    plots,
    table::Rows,
    table::cells,
};

const PHOTOS_SHOWN: usize = 8;
const THUMBNAIL: u32 = 160;

const ON_COMPARISON: &str = "Percentages on the test photos. p is McNemar's exact test against the row named. \
    The paper's figures are its own claims, on IP102 unless marked, and cannot be compared with another set's.";
const ON_GROUPS: &str = "Head classes have over 500 training photos, and tail classes under 100.";
const ON_HEAT: &str = "For each test photo: the box that was cut out, and Grad-CAM for its true class, \
    from plain ResNet-50 on the whole photo and from L&I-Net on the crop.";

/// What a split's part of the report is made from.
pub struct Chapter<'a> {
    pub study: Study,
    pub tables: &'a [Table],
    /// The backbone of the whole L&I-Net.
    pub backbone: &'static str,
    /// That of the first seed.
    pub round: &'a Round<'a>,
    pub seeds: &'a [Outcomes],
    /// What the names of its CSV files begin with.
    pub stem: &'a Path,
}

impl Chapter<'_> {
    pub fn write(&self) -> Result<Html> {
        let mut sections = Vec::new();
        for own in self.tables {
            let rows = self.saved(own.file, tables::comparison(own, self.seeds), 2)?;
            sections.push(section(own.title, ON_COMPARISON, html! { div.wide { (rows) } }));
        }
        let outcome = |network: &Network| self.seeds[0].get(&network.key());
        let (plain, whole) = (Network::plain("resnet50"), Network::whole(self.backbone));
        if let (Study::LiNet, Some(before), Some(after)) =
            (self.study, outcome(&plain), outcome(&whole))
        {
            let groups = self.saved("groups", tables::groups(before, after), 1)?;
            sections.push(section(
                "Classes by their training photos (Figure 8)",
                ON_GROUPS,
                groups,
            ));
            sections.push(confusion(&after.scores()));
            sections.push(section(
                "Boxes, crops and where the networks look",
                ON_HEAT,
                self.heat([&plain, &whole], after)?,
            ));
        }
        if let Some(any) = self.seeds[0].values().next() {
            let rows = tables::distribution(any);
            let counts = Vec::from_iter(rows.iter().filter_map(|row| row[1].parse().ok()));
            let (chart, rows) = (plots::distribution(&counts)?, self.saved("classes", rows, 1)?);
            sections.push(section(
                "The classes",
                "",
                html! { (Html::from_already_escaped(chart)) details { summary { "Each class" } (rows) } },
            ));
        }
        for (key, Outcome { history, .. }) in
            self.seeds[0].iter().filter(|(_, own)| !own.history.is_empty())
        {
            let curves = Html::from_already_escaped(plots::history(history)?);
            sections.push(html! { details open[self.study == Study::Ensemble] { summary { "Training " (key) } (curves) } });
        }
        Ok(html! { @for section in sections { (section) } })
    }

    fn saved(&self, name: &str, rows: Rows, text_columns: usize) -> Result<Html> {
        write_csv(&self.stem.with_added_extension(format!("{name}.csv")), &rows)?;
        Ok(table(&rows, text_columns))
    }

    fn heat(&self, networks: [&Network; 2], outcome: &Outcome) -> Result<Html> {
        let Round { folder, machine, libtorch, runtime, .. } = self.round;
        let [plain, whole] = networks.map(|own| Model::load(&model_file(folder, &own.key())));
        let (plain, whole) = (plain?, whole?);
        let identifier = Identifier::new(whole.clone(), &Answering::default(), runtime)?;
        let pictures = |Scored { file, truth, .. }: &Scored| {
            let (path, label) = (Path::new(file), &outcome.classes[*truth].label);
            let photo = Photo::open(path)?;
            let region = match identifier.identify(file.clone(), Ok(&photo)).status {
                Status::Ok(found) => found.insects.first().and_then(|insect| insect.rect),
                Status::Failed { .. } => None,
            };
            let heat = |model: &Model, region: Rect, name: &str| {
                let (namer, mut viewer) = (model.sole_namer()?, photo.viewer());
                let size = namer.encoder.network.size as u32;
                let view = viewer.view(region, size, size)?;
                let (_, heats) =
                    libtorch.explain(namer, &view, Some(*truth), machine.device, runtime)?;
                let small =
                    Photo::from_bytes(viewer.view(region, THUMBNAIL, THUMBNAIL)?.to_jpeg(90)?)?;
                anyhow::Ok(drawing(&draw_heat(&small, &heats)?, &[name.into()]))
            };
            let caption = cells![label, if region.is_some() { "" } else { "no box was found" }];
            Ok(card(html! {
                (Picture { path, region, caption })
                (heat(&plain, photo.whole(), "ResNet-50")?)
                (heat(&whole, region.map_or(photo.whole(), crop_of), "L&I-Net")?)
            }))
        };
        let shown = outcome.test.iter().step_by(outcome.test.len().div_ceil(PHOTOS_SHOWN));
        Ok(gallery(shown.map(pictures).collect::<Result<Vec<_>>>()?))
    }
}
