//! Copies the workspace, records its build, and starts the search.

use super::budget::Budget;
use super::builder::Builder;
use super::candidates::{self, Sources};
use super::error::{Result, TuneError};
use super::findings::Findings;
use super::result::{Ending, Tuning};
use super::search::Search;
use super::tree::Tree;
use crate::explain::Cause;
use crate::notice::Notify;
use crate::os::interrupt;
use crate::record::Workspace;
use std::time::Duration;

pub struct Tuner<'a> {
    pub budget: Duration,
    /// Whether to tune the build after an edit, in place of the clean build.
    pub is_rebuild: bool,
    /// The names of the edits that may change what the program does.
    pub include: &'a [String],
    pub notify: Notify<'a>,
}

impl Tuner<'_> {
    /// Tunes a copy of `workspace`. Ctrl-C and the end of the budget give the results so far.
    pub fn run(&self, workspace: &Workspace) -> Result<Tuning> {
        interrupt::defer_interrupts();
        let mut tuning = Tuning { command: workspace.command_line(), ..Tuning::default() };
        let ended = self.tune(workspace, &mut tuning);
        interrupt::allow_interrupts();
        if interrupt::was_interrupted() {
            tuning.ending =
                if interrupt::was_requested() { Ending::OutOfTime } else { Ending::Interrupted };
        }
        match ended {
            Ok(()) | Err(TuneError::Stopped) => Ok(tuning),
            Err(error) => Err(error),
        }
    }

    fn tune(&self, workspace: &Workspace, tuning: &mut Tuning) -> Result<()> {
        let budget = Budget::start(self.budget, self.notify)?;
        budget.begin("copying the workspace")?;
        let mut builder = Builder::new(Tree::copy(workspace)?, self.notify);
        budget.begin(format!("recording `{}`", tuning.command))?;
        let (log, report) = builder.record()?;
        let (workspace, is_rebuild) = (&builder.tree.workspace, self.is_rebuild);
        let sources = Sources { log: &log, report: &report, workspace, is_rebuild };
        let candidates = candidates::find(&sources, self.include)?;
        let is_by_hand =
            |cause: &Cause| cause.remedy.as_ref().is_some_and(|it| it.changes.is_empty());
        tuning.advice = report.causes.into_iter().filter(is_by_hand).collect();
        if is_rebuild {
            tuning.edited_file = Some(builder.choose_edited_file(&log)?);
        }

        let mut findings = Findings::new(&candidates, &log);
        let ended = Search::new(&budget, builder, &mut findings).run(self.include);
        findings.describe(tuning);
        tuning.needed_budget = tuning.needed_budget.map(|it| it.max(self.budget * 3 / 2));
        // What has been checked and measured still holds.
        if let Some(error) = ended.err().filter(|it| !matches!(it, TuneError::Stopped)) {
            (tuning.ending, tuning.error) = (Ending::Failed, Some(error));
        }
        Ok(())
    }
}
