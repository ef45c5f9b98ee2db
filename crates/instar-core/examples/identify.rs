//! Names the insects in photos with the starter model: `identify PHOTO...`

use anyhow::Result;
use instar_core::{
    Answering, Identifier, Model, Photo, Runtime, RuntimeOptions, Silent, record::Status,
};

fn main() -> Result<()> {
    let runtime = Runtime::start(RuntimeOptions::default(), Box::new(Silent))?;
    let identifier = Identifier::new(Model::starter()?, &Answering::default(), &runtime)?;
    for file in std::env::args().skip(1) {
        let photo = Photo::open(file.as_ref());
        let record = identifier.identify(file, photo.as_ref());
        match record.status {
            Status::Failed { error } => eprintln!("{}: {error}", record.file),
            Status::Ok(findings) => {
                for insect in findings.insects {
                    println!("{}: {}", record.file, insect.label.as_deref().unwrap_or("unknown"));
                }
            }
        }
    }
    Ok(())
}
