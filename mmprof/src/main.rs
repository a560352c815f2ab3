//! `mmprof` answers why a Rust build is slow, and what changed. See `mmprof --help`.

fn main() -> std::process::ExitCode {
    mmprof::run(mmprof::mmprof)
}
