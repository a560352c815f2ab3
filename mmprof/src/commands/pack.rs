use crate::outcome::Outcome;
use crate::output::Output;
use crate::store_args::StoreArgs;
use crate::{messages, text};
use analyzeme::PackError;
use anyhow::{Context, Result, bail};
use std::path::PathBuf;

/// Compress a profile to .mmz, which every command opens directly
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mmprof pack app-0001234.mm_profdata -o app.mmz")]
pub struct PackArgs {
    /// The profile; a compressed one is decompressed first
    input: PathBuf,
    /// The file to write, or `-`
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    #[command(flatten)]
    store: StoreArgs,
}

/// Restore the exact bytes of a packed profile
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mmprof unpack app.mmz -o app.mm_profdata")]
pub struct UnpackArgs {
    /// The .mmz file
    input: PathBuf,
    /// The file to write, or `-`
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// If the file is damaged, write the blocks before the damage and exit with 3
    #[arg(long)]
    salvage: bool,
    #[command(flatten)]
    store: StoreArgs,
}

pub fn pack(args: &PackArgs) -> Result<Outcome> {
    let input = args.store.find_one(&args.input)?;
    let sizes = Output::to(&args.output)
        .for_binary()?
        .write([&input], |out| Ok(input.pack(out, &messages::notify)?))?;
    messages::note(format!(
        "packed {} into {}",
        text::bytes(sizes.unpacked),
        text::bytes(sizes.packed)
    ));
    Ok(Outcome::Done)
}

pub fn unpack(args: &UnpackArgs) -> Result<Outcome> {
    let input = args.store.find_one(&args.input)?;
    Output::to(&args.output).for_binary()?.write([&input], |out| {
        match analyzeme::unpack(input.reader()?, out) {
            Ok(_) => Ok(Outcome::Done),
            Err(
                error @ (PackError::Cut { intact: 1.., .. }
                | PackError::Corrupt { intact: 1.., .. }),
            ) => {
                if !args.salvage {
                    bail!("cannot unpack `{input}`: {error}; `--salvage` writes them");
                }
                messages::warn(format!("{input}: {error}"));
                Ok(Outcome::Damaged)
            }
            Err(error) => Err(error).with_context(|| format!("cannot unpack `{input}`")),
        }
    })
}
