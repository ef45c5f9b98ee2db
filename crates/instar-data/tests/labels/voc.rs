use crate::scratch::Scratch;

/// A VOC file whose objects are on lines 3, 4 and so on.
pub fn xml([width, height]: [u32; 2], objects: &[(&str, [u32; 4])]) -> String {
    let objects = objects.iter().map(|(name, [left, top, right, bottom])| {
        format!(
            "<object><name>{name}</name><bndbox><xmin>{left}</xmin><ymin>{top}</ymin>\
             <xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>\n"
        )
    });
    format!(
        "<annotation><filename>IMG_1.jpg</filename>\n\
         <size><width>{width}</width><height>{height}</height></size>\n{}</annotation>\n",
        objects.collect::<String>()
    )
}

const MITE: (&str, [u32; 4]) = ("mite", [10, 20, 50, 40]);

#[test]
fn photos_are_found_by_stem_then_filename_and_split_by_the_image_sets() {
    let set = Scratch::with_photos(&["JPEGImages/a.1.JPG", "JPEGImages/IMG_1.jpg"]);
    let difficult = xml([200, 100], &[MITE]).replace("</name>", "</name><difficult>1</difficult>");
    set.write("Annotations/a.1.xml", format!("\u{feff}<?xml version=\"1.0\"?>{difficult}"));
    set.write("Annotations/b.xml", xml([200, 100], &[]));
    set.write("ImageSets/Main/trainval.txt", "a.1\nb\ngone\n");
    set.write("ImageSets/Main/val.txt", "b\n");
    let photos = [
        "JPEGImages/a.1.JPG trainval: [mite 10 20 50 40 difficult]",
        "JPEGImages/IMG_1.jpg val: []",
    ];
    for path in ["", "Annotations"] {
        set.gives(path, &photos, &["ImageSets/Main/trainval.txt, line 3: there is no gone.xml"]);
    }
    set.gives("Annotations/a.1.xml", &photos[..1], &[]);
}

#[test]
fn boxes_drawn_without_the_exif_turn_are_turned() {
    let turned =
        [(5, "20 10 40 50"), (6, "60 10 80 50"), (7, "60 150 80 190"), (8, "20 150 40 190")];
    for (orientation, edges) in turned {
        let set = Scratch::with_photos(&[]);
        set.photo("a.jpg", orientation);
        set.write("a.xml", xml([200, 100], &[MITE]));
        let remark = "a.xml: the labels are for 200x100 pixels, but the photo is 100x200: its EXIF";
        set.gives("", &[&format!("a.jpg: [mite {edges}]")], &[remark]);
        set.write("a.xml", xml([100, 200], &[MITE]));
        set.gives("", &["a.jpg: [mite 10 20 50 40]"], &[]);
    }
}

#[test]
fn a_stated_size_that_is_not_the_photos_is_reported() {
    let set = Scratch::with_photos(&["cropped.jpg", "shrunk.jpg", "zero.jpg"]);
    for (name, size) in [("cropped", [200, 200]), ("shrunk", [400, 200]), ("zero", [0, 0])] {
        set.write(&format!("{name}.xml"), xml(size, &[MITE]));
    }
    set.gives(
        "",
        &["shrunk.jpg: [mite 5 10 25 20]", "zero.jpg: [mite 10 20 50 40]"],
        &[
            "cropped.xml: the labels are for 200x200 pixels, but the photo is 200x100, so it is left",
            "shrunk.xml: the labels are for 400x200 pixels, but the photo is 200x100, so the boxes",
            "zero.xml: no size is given",
        ],
    );
}

#[test]
fn bad_boxes_and_bad_files_never_make_an_empty_photo() {
    let set = Scratch::with_photos(&["a.jpg", "b.jpg", "c.jpg", "d.jpg", "e.jpg", "f.jpg"]);
    set.write("a.xml", xml([200, 100], &[("mite", [9, 9, 9, 20]), ("moth", [150, 50, 209, 101])]));
    set.write("b.xml", xml([200, 100], &[MITE]).repeat(2));
    set.write("c.xml", xml([200, 100], &[("mite", [300, 0, 310, 9])]));
    set.write("d.xml", xml([200, 100], &[("mite & moth", [1, 2, 3, 4])]));
    set.write("e.xml", b"<annotation><object><name>\xb6\xea</name></object></annotation>");
    set.gives(
        "",
        &["a.jpg: [moth 150 50 200 100]", "b.jpg: [mite 10 20 50 40]"],
        &[
            "a.xml, line 3: the box has no width or no height",
            "a.xml, line 4: the box runs 9 px off the photo",
            "b.xml: it has more than one <annotation>",
            "b.xml, line 7: the box repeats an earlier one",
            "c.jpg: none of its boxes can be used",
            "c.xml, line 3: the box lies outside the 200x100 photo",
            "d.xml, line 3: it is not valid XML",
            "e.xml: it is not UTF-8",
            "f.jpg: it has no label",
        ],
    );
}
