//! The photos that a person has corrected, as a labelled set.

use std::{fs, path::Path};

use anyhow::{Result, ensure};
use instar_core::record::NOT_AN_INSECT;
use instar_data::UNNAMED;
use serde_json::json;

use super::write_folder;
use crate::{
    Survey,
    names::Names,
    photos::{Original, PhotoView},
    store::Queries,
};

const QUALITY: u8 = 95;

impl Survey {
    /// Boxes in COCO's format. An insect that no person has named is `unnamed`, which only a
    /// detector learns from.
    pub fn write_training_set(&mut self, path: &Path) -> Result<()> {
        let (mut images, mut annotations, mut labels) =
            (Vec::new(), Vec::new(), Vec::<String>::new());
        write_folder(path, |folder| {
            self.read(|db| {
                let sql = "SELECT DISTINCT photo FROM corrections JOIN sightings ON sightings.id = sighting ORDER BY photo";
                let (photos, names): (Vec<i64>, _) = (db.column(sql, [])?, Names::read(db)?);
                ensure!(!photos.is_empty(), "the survey has no corrections");
                for id in photos {
                    let (Original { photo, whole }, file) = (Original::read(db, id)?, format!("photos/{id}.jpg"));
                    // Upright and in JPEG, which every tool reads alike.
                    fs::write(folder.join(&file), photo.decode(1.0)?.to_jpeg(QUALITY)?)?;
                    images.push(json!({"id": id, "file_name": file, "width": photo.width(), "height": photo.height()}));
                    for own in PhotoView::read(db, &names, id)?.sightings {
                        if own.label.as_deref() == Some(NOT_AN_INSECT) {
                            continue;
                        }
                        let label = own.label.filter(|_| own.is_reviewed).unwrap_or(UNNAMED.into());
                        labels.extend((!labels.contains(&label)).then(|| label.clone()));
                        let (rect, class) = (own.rect.mapped(&whole, &photo.whole()), labels.iter().position(|it| *it == label));
                        annotations.push(json!({
                            "id": own.id, "image_id": id, "category_id": class.map(|place| place + 1), "iscrowd": 0,
                            "bbox": [rect.left, rect.top, rect.width(), rect.height()], "area": rect.area(),
                        }));
                    }
                }
                Ok(())
            })?;
            let categories = Vec::from_iter(
                (1..).zip(&labels).map(|(id, name)| json!({"id": id, "name": name})),
            );
            let set =
                json!({"images": images, "annotations": annotations, "categories": categories});
            Ok(fs::write(folder.join("labels.json"), set.to_string())?)
        })
    }
}
