//! `flamegraph` and `stack_collapse`.

use super::opened::{Opened, open};
use crate::flame;
use crate::outcome::Outcome;
use crate::output::Output;
use analyzeme::Filter;
use analyzeme::export::{FoldedStacks, Frames};
use anyhow::Result;
use clap::Parser;
use std::path::PathBuf;

/// Folds a profile into stacks, in the current directory
#[derive(Parser)]
#[command(version, arg_required_else_help = true)]
struct Args {
    /// The profile, or its name without the extension
    file_prefix: PathBuf,
}

fn write(
    name: &str,
    draw: impl FnOnce(&mut dyn std::io::Write, FoldedStacks, &str) -> Result<()>,
) -> Result<Outcome> {
    const ROOT: &str = "rustc";
    let Opened { input, data } = open(&Args::parse().file_prefix)?;
    let mut stacks = FoldedStacks::default();
    stacks.add(&data, ROOT, &Filter::new(), Frames::Labels);
    stacks.add_stack(ROOT.to_owned(), data.timeline().idle_time());
    Output::to(name).write([input], |out| draw(out, stacks, data.counter().base_unit()))?;
    Ok(Outcome::Done)
}

pub mod flamegraph {
    pub fn run() -> anyhow::Result<crate::outcome::Outcome> {
        super::write("rustc.svg", |out, stacks, unit| {
            super::flame::write_svg(out, stacks, None, "Flame Graph", unit)
        })
    }
}

pub mod stack_collapse {
    pub fn run() -> anyhow::Result<crate::outcome::Outcome> {
        super::write("out.stacks_folded", |out, stacks, _| Ok(stacks.write(out)?))
    }
}
