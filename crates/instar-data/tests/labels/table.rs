use crate::scratch::Scratch;

fn table(content: impl AsRef<[u8]>) -> Scratch {
    let set = Scratch::with_photos(&["photos/e\u{301}te\u{301}.jpg", "photos/b.JPG"]);
    set.write("labels.csv", content);
    set
}

#[test]
fn spreadsheet_habits_make_no_difference() {
    for content in [
        "file,label\nphotos/été.jpg,guêpe\nphotos/b.JPG,mite",
        "\u{feff}File Name;Species;mm\r\nphotos\\été.jpg;guêpe ;1,5\r\n;;\r\nb.jpg;mite;2\r\n;;\r\n",
        "sep=,\nSurvey,2026\n\n,class,image_id\n0,guêpe,été\n1,mite,b\n",
        "label\tpath\rguêpe\tD:\\field\\photos\\été.jpg\rlabel\tpath\rmite\t/mnt/old/b.JPG\r",
        "file, label, notes\nété.jpg, \"guêpe\",\"two\nlines\"\nb.JPG, mite\n",
        "été.jpg|guêpe\nb.JPG|mite\n",
    ] {
        let set = table(content);
        for path in ["", "labels.csv"] {
            set.gives(path, &["photos/e\u{301}te\u{301}.jpg: guêpe", "photos/b.JPG: mite"], &[]);
        }
    }
}

#[test]
fn rows_that_cannot_be_used_are_reported_by_line() {
    let rows = [
        "file,split,label",
        "b.jpg,Validation,\"wasp, adult\"",
        "",
        "été.jpg,train,N/A",
        "été.jpg,holdout,mite",
        "été.jpg,train,wasp, adult",
        "été.jpg,train,???",
        "elsewhere/b.jpg,test,mite",
    ];
    table(rows.join("\r\n")).gives(
        "",
        &["photos/b.JPG val: wasp, adult"],
        &[
            "labels.csv, line 4: été.jpg has no label",
            "labels.csv, line 5: \"holdout\" is not a split",
            "labels.csv, line 6: the row has more cells than the header",
            "labels.csv, line 7: the class name \"???\" is garbled",
            "labels.csv, line 8: there is no photo elsewhere/b.jpg",
        ],
    );
}

#[test]
fn guesses_and_rows_lost_to_a_quote_are_reported() {
    let photo = ["photos/b.JPG: mite"];
    let guess = "labels.csv, line 1: no column is named \"label\", so \"종\" is read";
    table("사진,종\nb.jpg,mite").gives("labels.csv", &photo, &[guess]);
    table("file,label,notes\nb.jpg,mite,\"big\nété.jpg,moth,").gives(
        "",
        &photo,
        &[
            "labels.csv, line 2: a quote opens here",
            "photos/e\u{301}te\u{301}.jpg: it has no label",
        ],
    );
}

#[test]
fn boxes_come_as_corners_sizes_centres_or_fractions() {
    for content in [
        "filename,width,height,class,xmin,ymin,xmax,ymax\nb.jpg,200,100,mite,20,10,60,50\nété.jpg",
        "file;label;left;top;width;height\nb.jpg;mite;20,2;10;39,9;40\nété.jpg;;;;;",
        "file,label,x_center,y_center,w,h\nb.jpg,mite,0.2,0.3,0.2,0.4\nété.jpg,,,,,",
    ] {
        let photos = ["photos/b.JPG: [mite 20 10 60 50]", "photos/e\u{301}te\u{301}.jpg: []"];
        table(content).gives("", &photos, &[]);
    }
}

#[test]
fn ambiguous_tables_are_refused_with_the_cause() {
    for (content, cause) in [
        ("file,class,species\nb.jpg,Insecta,mite", "both \"class\" and \"species\""),
        ("file,site,date\nb.jpg,north,July", "no column is named for the classes"),
        ("file,label,x,y,w,h\nb.jpg,mite,1,2,3,4", "corner or its centre"),
        ("file,label,xmin,ymin,xmax\nb.jpg,mite,1,2,3", "a box needs four columns"),
        ("file;label;x1;y1;x2;y2\nb.jpg;mite;1;2;1,234;9", "could mark thousands or decimals"),
    ] {
        table(content).refuses("", cause);
    }
    table(b"file,label\nb.jpg,gu\xeape").refuses("", "labels.csv: it is not UTF-8 text; save it");

    let set = table("file,label\nb.jpg,mite");
    set.photo("more/b.JPG", 1);
    set.refuses("", "b.jpg could be more/b.JPG or photos/b.JPG");
}

#[test]
fn several_tables_are_one_set_only_if_they_are_its_splits() {
    let set = Scratch::with_photos(&["train/1.jpg", "test/1.jpg"]);
    set.write("train.csv", "file,label\n1.jpg,mite");
    set.write("test.csv", "file,label\n1.jpg,moth");
    set.gives("", &["train/1.jpg train: mite", "test/1.jpg test: moth"], &[]);
    set.write("sample_submission.csv", "file,label\n1.jpg,mite");
    set.refuses("", "more than one set of labels");
}
