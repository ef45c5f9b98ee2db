use crate::scratch::Scratch;

fn listed(classes: &str, train: &str) -> Scratch {
    let set = Scratch::with_photos(&["images/a.jpg", "images/b 2.jpg"]);
    set.write("classes.txt", classes);
    set.write("train.txt", train);
    set
}

const PHOTOS: [&str; 2] = ["images/a.jpg train: grub", "images/b 2.jpg train: red spider"];

#[test]
fn ip102_is_read_as_its_download_unpacks() {
    let set = Scratch::with_photos(&[
        "Classification/ip102_v1.1/images/1.jpg",
        "Classification/ip102_v1.1/images/2.jpg",
        "Detection/VOC2007/JPEGImages/IP007.jpg",
    ]);
    set.write("Classification/classes.txt", "1  grub \t\r\n2  red spider\t\r\n3 aphids\r\n");
    set.write("Classification/ip102_v1.1/train.txt", "1.jpg 0\n");
    set.write("Classification/ip102_v1.1/test.txt", "2.jpg 1\n");
    let xml = crate::voc::xml([200, 100], &[("0", [1, 2, 30, 40])]);
    set.write("Detection/VOC2007/Annotations/IP007.xml", xml);
    set.write("Detection/VOC2007/ImageSets/Main/trainval.txt", "IP007\n");

    let photos = [
        "Classification/ip102_v1.1/images/1.jpg train: grub",
        "Classification/ip102_v1.1/images/2.jpg test: red spider",
    ];
    for path in ["Classification", "Classification/ip102_v1.1", "Classification/classes.txt"] {
        assert_eq!(set.gives(path, &photos, &[]).classes, ["grub", "red spider", "aphids"]);
    }
    set.gives("Classification/ip102_v1.1/train.txt", &photos[..1], &[]);
    let boxed = "Detection/VOC2007/JPEGImages/IP007.jpg trainval: [grub 1 2 30 40]";
    set.gives("Detection", &[boxed], &[]);
    set.refuses("", "that you mean:\n  Classification\n  Detection");
}

#[test]
fn class_lists_are_read_however_they_are_numbered_or_saved() {
    for classes in [
        "grub\nred spider\n28 spotted ladybird\n\n",
        "\u{feff}0: grub\r1: red spider",
        "# Pests\n1,grub,,\n\n2,red spider,,",
        "\"1 grub\"\t\"\"\n\"2 red spider\"\t\"\"",
    ] {
        listed(classes, "a.jpg 0\nb 2.jpg\t1\n").gives("", &PHOTOS, &[]);
    }
}

#[test]
fn a_class_list_with_doubtful_numbers_is_refused() {
    listed("grub\n\nred spider", "a.jpg 0").refuses("", "classes.txt, line 2: a blank line");
    listed("Pests\n1 grub\n2 mite", "a.jpg 0").refuses("", "classes.txt, line 1: the other lines");
    listed("1 grub\n1 mite", "a.jpg 0").refuses("", "classes.txt, line 2: the class numbers must");
}

#[test]
fn labels_that_count_from_one_are_read_so_with_a_remark() {
    let set = listed("1 grub\n2 red spider", "a.jpg 1\nb 2.jpg 2");
    set.gives("", &PHOTOS, &["classes.txt: no label is 0"]);
}

#[test]
fn bad_lines_and_repeated_names_are_reported() {
    listed("grub\nmite\ngrub", "a.jpg 0\n\nb 2.jpg 7\nc.jpg 0\nd.jpg\na.jpg 1\na.jpg 2").gives(
        "",
        &PHOTOS[..1],
        &[
            "classes.txt, line 3: \"grub\" is listed twice",
            "train.txt, line 3: class 7, but only 3 names are listed (0 to 2)",
            "train.txt, line 4: there is no photo c.jpg",
            "train.txt, line 5: expected a file name and a class number",
            "train.txt, line 6: a.jpg already has another label",
        ],
    );
}
