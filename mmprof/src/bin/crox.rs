//! A stand-in for the upstream tool of this name.

fn main() -> std::process::ExitCode {
    mmprof::run(mmprof::classic::crox::run)
}
