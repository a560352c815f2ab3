//! Calls a function of the library `plugin`, and ends in some way.
#![allow(unsafe_code)]

use libloading::Library;

pub fn call(function: &str, ending: &str) {
    let path = std::env::current_exe()
        .unwrap()
        .with_file_name("deps")
        .join(libloading::library_filename("plugin"));
    // SAFETY: the library is ours, and runs nothing when it is loaded.
    let library = unsafe { Library::new(path) }.unwrap();
    // SAFETY: all of its functions have this signature.
    unsafe { library.get::<extern "C" fn()>(function.as_bytes()) }.unwrap()();
    match ending {
        "unload" => {
            drop(library);
            std::thread::sleep(std::time::Duration::from_millis(300));
            if let Ok(maps) = std::fs::read_to_string("/proc/self/maps") {
                print!("{}", if maps.contains("libplugin") { "loaded" } else { "unloaded" });
            }
        }
        "exit" => std::process::exit(0),
        _ => drop(std::thread::spawn(|| std::process::exit(0)).join()),
    }
}
