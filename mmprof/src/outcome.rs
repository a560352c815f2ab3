//! How a command ended.

/// How a command ended, short of an error. Wrong usage is clap's to report, with exit code 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    Failed,
    Damaged,
    /// A wrapped compiler's own exit code.
    Exited(u8),
}
