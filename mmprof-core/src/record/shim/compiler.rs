//! Wraps rustc and rustdoc.

use super::invocation::{Invocation, Tool, is_old_cargo};
use super::profiling::{Profiled, is_compiler_cache};
use super::programs::replace_with_stub;
use super::watch::{Watch, nanos_since, pass_through, run_to_end};
use crate::record::error::Result;
use crate::record::plan::{DEPS_VARIABLE, PLAN_VARIABLE, Plan, RUNNER_SHIM};
use crate::recording::Status;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, PipeReader, Write};
use std::path::Path;
use wait4::ResUse;

/// Runs one compiler. For rustc, `words` start with the compiler, or with a workspace wrapper such
/// as clippy's.
pub(super) fn run(plan: &Plan, tool: Tool, mut words: Vec<OsString>) -> Result<u8> {
    if tool == Tool::Rustdoc {
        words.insert(0, plan.rustdoc.clone().into());
        restore_runner(plan, &mut words);
    }
    let wrapper = plan.users_wrapper.as_deref().filter(|_| tool == Tool::Rustc);
    let Some(invocation) = Invocation::of(tool, &words) else {
        return pass_through(plan.command(&with_wrapper(wrapper, &words))?);
    };
    let mut watch = Watch::start(plan, invocation.note(plan))?;
    if invocation.is_doctests() {
        return watch.run(plan.command(&words)?);
    }
    let ended = compile(plan, &invocation, wrapper, &words, &mut watch);
    watch.finish(ended)
}

fn with_wrapper(wrapper: Option<&Path>, words: &[OsString]) -> Vec<OsString> {
    wrapper.map(OsString::from).into_iter().chain(words.iter().cloned()).collect()
}

fn compile(
    plan: &Plan,
    invocation: &Invocation,
    wrapper: Option<&Path>,
    words: &[OsString],
    watch: &mut Watch<'_>,
) -> Result<ResUse> {
    let is_own = watch.note.unit.is_own;
    let profiler = plan.profiler.as_ref().filter(|_| is_own || plan.with_deps);
    let profiled = profiler.map(|it| Profiled::prepare(plan, it, invocation, words)).transpose()?;
    let mut command = match &profiled {
        Some(profiled) => profiled.command(wrapper)?,
        None => plan.command(&with_wrapper(wrapper, words))?,
    };

    let (messages, compilers_end) = io::pipe()?;
    command.stderr(compilers_end);
    let start_time = plan.start_time;
    let relay =
        std::thread::Builder::new().spawn(move || relay(messages, || nanos_since(start_time)))?;
    let ended = match &profiled {
        Some(profiled) => profiled.run(command, &watch.note.unit.name)?,
        None => run_to_end(command)?,
    };
    watch.observe(&ended);
    let unit = &mut watch.note.unit;
    unit.metadata_ready = relay.join().ok().flatten();
    match profiled {
        Some(profiled) => profiled.finish(unit)?,
        // A compiler cache compiles in a server or not at all, so these costs are meaningless.
        None if with_wrapper(wrapper, words)
            .iter()
            .take(2)
            .any(|it| is_compiler_cache(it.as_ref())) =>
        {
            unit.costs = Default::default();
        }
        None => {}
    }

    if unit.status == Status::Succeeded && invocation.tool == Tool::Rustc {
        if let Some(script) = invocation.build_script().filter(|script| script.exists()) {
            replace_with_stub(plan, &script)?;
        }
        invocation.ignore_variables(|name| {
            name == "RUSTC_BOOTSTRAP" || plan.users_variables.contains_key(name)
        })?;
        if !plan.is_rebuild && is_own && is_old_cargo() {
            invocation.depend_on_missing_file()?;
        } else if !plan.is_rebuild {
            invocation.depend_on_unset(if is_own { PLAN_VARIABLE } else { DEPS_VARIABLE })?;
        }
    }
    Ok(ended)
}

/// Passes the compiler's messages on to cargo, and returns the time at which it announced its
/// metadata.
fn relay(messages: PipeReader, now: impl Fn() -> u64) -> Option<u64> {
    #[derive(serde::Deserialize)]
    struct Artifact<'a> {
        emit: &'a str,
    }
    let (mut messages, mut line, mut ready) = (BufReader::new(messages), Vec::new(), None);
    while messages.read_until(b'\n', &mut line).is_ok_and(|len| len > 0) {
        if serde_json::from_slice::<Artifact<'_>>(&line).is_ok_and(|it| it.emit == "metadata") {
            ready = Some(now());
        }
        // perf's only way to be quiet also hides why it fails.
        if !line.starts_with(b"[ perf record: ") {
            let _ = io::stderr().write_all(&line);
        }
        line.clear();
    }
    ready
}

/// Replaces our runner with the user's in rustdoc's arguments, since any runner changes how
/// doctests are run.
fn restore_runner(plan: &Plan, words: &mut Vec<OsString>) {
    let is_ours = |found: &[OsString]| {
        found[0] == "--test-runtool"
            && Path::new(&found[1]).file_stem() == Some(RUNNER_SHIM.as_ref())
    };
    let Some(at) = words.windows(4).position(is_ours) else { return };
    let users = words[at + 3].to_str().and_then(|triple| plan.users_runners.get(triple));
    let flags = ["--test-runtool"].into_iter().chain(std::iter::repeat("--test-runtool-arg"));
    let restored =
        flags.zip(users.into_iter().flatten()).flat_map(|(flag, word)| [flag.into(), word.clone()]);
    words.splice(at..at + 4, restored);
}
