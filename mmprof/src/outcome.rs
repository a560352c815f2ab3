//! How a command ended.

/// How a command ended, if not with an error. clap reports wrong usage, with exit code 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    Failed,
    Damaged,
    /// A wrapped compiler's own exit code.
    Exited(u8),
}
