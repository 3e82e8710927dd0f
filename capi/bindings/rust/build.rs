//! Finds libheddle: under HEDDLE_PREFIX, in this checkout's build folder, or through pkg-config.

use std::{env, path::PathBuf, process::Command};

fn library_folder() -> Option<PathBuf> {
    if let Some(prefix) = env::var_os("HEDDLE_PREFIX") {
        return Some(PathBuf::from(prefix).join("lib"));
    }
    let built = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR")?).join("../../../build/lib");
    if built.join("libheddle.so").exists() {
        return built.canonicalize().ok();
    }
    let query = ["--variable=libdir", "heddle"];
    let found = Command::new("pkg-config").args(query).output().ok()?;
    let folder = String::from_utf8(found.stdout).ok()?;
    found.status.success().then(|| folder.trim().into())
}

fn main() {
    println!("cargo:rerun-if-env-changed=HEDDLE_PREFIX");
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    println!("cargo:rustc-link-lib=heddle");
    if let Some(folder) = library_folder() {
        let folder = folder.display();
        println!("cargo:rustc-link-search={folder}");
        // Cargo gives this to our own examples and tests only. Dependents get DEP_HEDDLE_LIBDIR.
        println!("cargo:rustc-link-arg=-Wl,-rpath,{folder}");
        println!("cargo:libdir={folder}");
    } else {
        // A path that does not exist makes Cargo look again next time.
        println!("cargo:rerun-if-changed=../../../build/lib/libheddle.so");
    }
}
