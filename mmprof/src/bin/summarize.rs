//! A stand-in for the upstream tool of this name.

fn main() -> std::process::ExitCode {
    mmprof::exit_code(mmprof::classic::summarize::run())
}
