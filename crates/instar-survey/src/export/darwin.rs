//! A Darwin Core Archive of occurrences, one an insect.

use std::io::Write;

use anyhow::Result;
use maud::{Html, html};
use serde_json::{Value, json};
use zip::{ZipWriter, write::SimpleFileOptions};

use super::{
    Publishing, Sheet,
    observed::{Observed, Shot, each_photo},
};
use crate::{Survey, store::now};

const TERMS: &str = "occurrenceID basisOfRecord occurrenceStatus individualCount lifeStage eventDate locality \
    decimalLatitude decimalLongitude geodeticDatum scientificName taxonRank kingdom order family genus \
    verbatimIdentification identifiedBy identificationVerificationStatus";
const DECLARATION: Html =
    Html::from_already_escaped_const(r#"<?xml version="1.0" encoding="UTF-8"?>"#);
const NAMESPACE: &str = "http://rs.tdwg.org/dwc/terms/";

impl Survey {
    /// Writes the zip file.
    pub fn write_darwin_core(
        &mut self,
        out: &mut dyn Write,
        publishing: &Publishing,
    ) -> Result<()> {
        let (mut zip, options) =
            (ZipWriter::new(std::io::Cursor::new(Vec::new())), SimpleFileOptions::default());
        for (name, xml) in [("meta.xml", meta()), ("eml.xml", eml(publishing))] {
            zip.start_file(name, options)?;
            zip.write_all(xml.as_bytes())?;
        }
        zip.start_file("occurrence.csv", options)?;
        let mut sheet = Sheet::new(TERMS, &mut zip)?;
        self.read(|db| {
            each_photo(db, |shot, insects| {
                insects.iter().try_for_each(|own| sheet.add(occurrence(shot, own, publishing)))
            })
        })?;
        sheet.finish()?;
        Ok(out.write_all(zip.finish()?.get_ref())?)
    }
}

fn occurrence(shot: &Shot, insect: &Observed, publishing: &Publishing) -> Value {
    let ((north, east), taxon) =
        (shot.position.unzip(), insect.taxon().cloned().unwrap_or_default());
    let rank = insect.name.rank.of_group().or(taxon.rank);
    // The detector finds spiders and mites too, so with no name only the phylum is safe.
    let (name, rank) = insect.scientific_name().map_or(("Arthropoda", json!("phylum")), |own| {
        let is_at_rank = rank.and_then(|rank| taxon.group(rank)).is_none_or(|group| group == own);
        (own, json!(rank.filter(|_| is_at_rank)))
    });
    json!({
        "occurrenceID": format!("instar:{}:{}", shot.fingerprint, insect.id),
        "basisOfRecord": "MachineObservation", "occurrenceStatus": "present", "individualCount": 1,
        "lifeStage": insect.stage, "eventDate": shot.taken_at, "locality": shot.site.name,
        "decimalLatitude": north, "decimalLongitude": east, "geodeticDatum": north.map(|_| "EPSG:4326"),
        "scientificName": name, "taxonRank": rank, "kingdom": "Animalia",
        "order": taxon.order, "family": taxon.family, "genus": taxon.genus,
        "verbatimIdentification": insect.name.label(),
        "identifiedBy": insect.model.map_or(publishing.author.as_str(), |(model, _)| model),
        "identificationVerificationStatus": if insect.model.is_some() { "unverified" } else { "verified" },
    })
}

fn meta() -> String {
    let markup = html! {
        (DECLARATION)
        archive xmlns="http://rs.tdwg.org/dwc/text/" metadata="eml.xml" {
            core encoding="UTF-8" fieldsTerminatedBy="," linesTerminatedBy="\\n" fieldsEnclosedBy="\""
                ignoreHeaderLines="1" rowType={ (NAMESPACE) "Occurrence" } {
                files { location { "occurrence.csv" } }
                id index="0" {}
                @for (index, term) in TERMS.split_whitespace().enumerate() { field index=(index) term={ (NAMESPACE) (term) } {} }
            }
        }
    };
    markup.into_string()
}

fn eml(Publishing { title, author, .. }: &Publishing) -> String {
    let (made, party) = (now(), html! { organizationName { (author) } });
    let markup = html! {
        (DECLARATION)
        eml:eml xmlns:eml="eml://ecoinformatics.org/eml-2.1.1" packageId={ "instar-" (made) } system="instar" {
            dataset {
                title { (title) }
                creator { (party) }
                metadataProvider { (party) }
                pubDate { (made[..10]) }
                "abstract" { para { "Insects found in photos, and named by instar or by a person." } }
                contact { (party) }
            }
        }
    };
    markup.into_string()
}
