//! Flags for rustc that differ between builds.

use super::context::Context;
use crate::explain::cause::Cause;
use crate::explain::remedy::Advice;
use crate::recording::Trigger;

pub(super) fn advise(context: &Context<'_>, cause: &Cause) -> Option<Advice> {
    context.rebuilt(cause, Trigger::Flags).map(|_| Advice {
        rule: "changed-flags",
        evidence: "Every crate is compiled again for each set of flags.".into(),
        location: Some(".cargo/config.toml".into()),
        edit: "Set the flags once, as `build.rustflags`, and unset `RUSTFLAGS` in your shell and your editor.".into(),
        ..Advice::default()
    })
}
