use crate::outcome::Outcome;
use crate::output::{NO_INPUTS, Output, write_json};
use crate::store_args::StoreArgs;
use crate::table::{Format, Table, csv_text, write_csv};
use crate::text::{plural, printable};
use crate::{messages, text};
use anyhow::{Result, ensure};
use mmprof_core::archive::{Date, Key, Listed};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

/// Keep packed profiles by key, in a directory or on S3
///
/// Other commands take a key, or the start of several, wherever they take a profile.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mmprof archive put 3f2a1c9/regex/check target/mmprof/profiles
  mmprof archive list 3f2a1c9 --store s3://perf/profiles
  mmprof diff 3f2a1c9 8be4d07
  mmprof archive prune --keep 30d --dry-run")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    store: StoreArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Store a profile or a recording, and print its address
    Put {
        /// A path such as COMMIT/BENCHMARK/check
        key: Key,
        /// Profiles are redacted, packed and summarised; files that are not a recording's are left
        #[arg(value_name = "FILE|DIR")]
        source: PathBuf,
        /// The date by which `history` orders the key, such as its commit's [default: now]
        #[arg(long, value_name = "RFC3339")]
        date: Option<Date>,
        /// Replace what the key holds, but never a complete build with an incomplete one
        #[arg(long)]
        force: bool,
    },
    /// Restore a key's files, and print their paths
    Get {
        /// The key that `put` was given
        key: Key,
        /// The directory to restore into
        #[arg(short, long, value_name = "DIR", default_value = ".")]
        output: PathBuf,
        /// Replace files that exist, and the recording that the directory holds
        #[arg(long)]
        force: bool,
    },
    /// List the keys
    List {
        /// Only keys that start with this
        prefix: Option<Key>,
        /// The form of the output
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Remove old keys, and print them
    Prune {
        /// The time since their upload for which keys stay, such as 6months, 90d or 12h; a bare number is days
        #[arg(long, value_name = "AGE", default_value = "90d", value_parser = parse_age)]
        keep: Duration,
        /// Remove nothing
        #[arg(long)]
        dry_run: bool,
    },
}

fn parse_age(text: &str) -> Result<Duration> {
    let mut units = text.split(|c: char| !c.is_alphabetic());
    ensure!(
        !units.any(|unit| unit.eq_ignore_ascii_case("m")),
        "`m` can mean minutes or months; write `min` or `months`"
    );
    let days = if text.parse::<u64>().is_ok() { "d" } else { "" };
    Ok(humantime::parse_duration(&format!("{text}{days}"))?)
}

fn print_lines(lines: impl IntoIterator<Item = impl ToString>) -> Result<()> {
    Output::default().write(NO_INPUTS, |out| {
        Ok(lines
            .into_iter()
            .try_for_each(|line| writeln!(out, "{}", printable(&line.to_string())))?)
    })
}

pub fn run(args: &Args) -> Result<Outcome> {
    let archive = args.store.open(matches!(args.action, Action::Put { .. }))?;
    match &args.action {
        Action::Put { key, source, date, force } => {
            archive.put(key, source, date.unwrap_or_else(|| SystemTime::now().into()), *force)?;
            print_lines([archive.address(key)])
        }
        Action::Get { key, output, force } => {
            print_lines(archive.get(key, output, *force)?.iter().map(|path| path.display()))
        }
        Action::List { prefix, format } => print_listing(&archive.list(prefix.as_ref())?, *format),
        Action::Prune { keep, dry_run } => {
            let removed = archive.prune(*keep, *dry_run)?;
            messages::note(format!(
                "{} {}",
                if *dry_run { "would remove" } else { "removed" },
                plural(removed.len(), "upload")
            ));
            print_lines(removed)
        }
    }?;
    Ok(Outcome::Done)
}

fn print_listing(listing: &[Listed], format: Format) -> Result<()> {
    Output::default().write(NO_INPUTS, |out| match format {
        Format::Json => write_json(out, &listing),
        Format::Csv => {
            let record = |listed: &Listed| {
                vec![
                    csv_text(&listed.key),
                    listed.stored.to_string(),
                    listed.bytes.to_string(),
                    listed.date.to_string(),
                ]
            };
            write_csv(out, &["key", "stored", "bytes", "date"], listing.iter().map(record))
        }
        Format::Table => {
            let mut table = Table::new(["Date", "Stored", "Size", "Key"]);
            table.rows.extend(listing.iter().map(|listed| {
                vec![
                    listed.date.to_string(),
                    listed.stored.to_string(),
                    text::bytes(listed.bytes),
                    listed.key.clone(),
                ]
            }));
            table.write_text(out)
        }
    })
}
