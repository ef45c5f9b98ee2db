//! Compiles the few lines of C++, and links libtorch so that no environment variable is needed.

use std::{env, path::PathBuf};

fn main() {
    let libraries = env::var_os("DEP_TCH_LIBTORCH_LIB").expect("torch-sys says where libtorch is");
    let libraries = PathBuf::from(libraries);
    println!("cargo:rerun-if-changed=src/unbound.cpp");
    cc::Build::new()
        .cpp(true)
        .std("c++20")
        .warnings(false)
        .include(libraries.join("../include"))
        .file("src/unbound.cpp")
        .compile("instar_unbound");

    let system = env::var("CARGO_CFG_TARGET_OS").expect("cargo sets it");
    if system != "windows" {
        // Where the trainer's wheel finds it, and then where this build did.
        let own_folder = if system == "macos" { "@executable_path" } else { "$ORIGIN" };
        println!("cargo:rustc-link-arg=-Wl,-rpath,{own_folder}/../torch/lib");
        println!("cargo:rustc-link-arg=-Wl,-rpath,{}", libraries.display());
    }
    if system == "linux" {
        // Nothing calls into this library, but loading it is what registers CUDA.
        println!("cargo:rustc-link-arg=-Wl,--no-as-needed,-ltorch");
    }
}
