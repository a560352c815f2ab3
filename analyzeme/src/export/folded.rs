//! Folded stacks, in which any label is exactly one frame.

use crate::analysis::walk::{Interval, Times, Visitor, walk};
use crate::analysis::{Stack, StackId, StackTrie};
use crate::events::NameMatcher;
use crate::strings::{Label, Labels};
use crate::{EventRef, Filter, ProfilingData};
use std::collections::BTreeMap;

/// What the frames of a stack are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Frames {
    /// Labels.
    Labels,
    /// Labels, each followed by the [item](EventRef::item) that it names.
    LabelsAndItems,
}

/// Own time by stack, over any number of profiles: the input of flame graph tools.
///
/// In a frame, `;` becomes `；` and control characters are escaped. The frame of an interval that
/// [never ended](EventRef::never_ended) says so. Depth is limited as for
/// [`collapse_stacks`](crate::collapse_stacks).
///
/// ```
/// # let mut builder = analyzeme::ProfilingDataBuilder::new();
/// # builder.interval("Query", "drop [u8; 4]", 1, 0, 100, |_| {});
/// # let data = builder.into_profiling_data();
/// use analyzeme::export::{FoldedStacks, Frames};
///
/// let mut stacks = FoldedStacks::default();
/// stacks.add(&data, "app", &analyzeme::Filter::new(), Frames::Labels);
/// assert_eq!(stacks.into_map()["app;drop [u8； 4]"], 100);
/// ```
#[derive(Clone, Debug, Default)]
pub struct FoldedStacks(BTreeMap<String, u64>);

impl FoldedStacks {
    /// Adds the own time of the intervals that `filter` takes, under the frame `root`.
    pub fn add(&mut self, data: &ProfilingData, root: &str, filter: &Filter, frames: Frames) {
        let new_folder = || Folder {
            data,
            frames,
            labels: data.labels(),
            matcher: NameMatcher::new(filter),
            trie: StackTrie::default(),
        };
        let Folder { labels, trie, .. } = walk(data, filter, new_folder).visitor;
        let text_of = |frame: &Frame| {
            let mut words: Vec<&str> = vec![labels.text(frame.label)];
            words.extend(frame.item.map(|item| &**labels.text(item)));
            if frame.never_ended {
                words.push("(never ended)");
            }
            frame_text(&words.join(" "))
        };
        for Stack { text, own_time } in trie.into_stacks(&frame_text(root), text_of) {
            self.add_stack(text, own_time);
        }
    }

    /// Adds time to a stack that is already folded.
    pub fn add_stack(&mut self, stack: String, own_time: u64) {
        if own_time > 0 {
            let total = self.0.entry(stack).or_default();
            *total = total.saturating_add(own_time);
        }
    }

    /// Each stack, its frames joined by `;`, and its own time.
    pub fn into_map(self) -> BTreeMap<String, u64> {
        self.0
    }
}

/// `frame` as [`FoldedStacks`] spells it.
pub fn frame_text(frame: &str) -> String {
    let mut escaped = String::with_capacity(frame.len());
    for character in frame.chars() {
        match character {
            ';' => escaped.push('；'),
            // XML, and so SVG, cannot hold the last two either.
            _ if character.is_control() || matches!(character, '\u{FFFE}' | '\u{FFFF}') => {
                escaped.extend(character.escape_default())
            }
            _ => escaped.push(character),
        }
    }
    // Tools would read a final number as a count, and drop a blank frame.
    let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    match escaped.rsplit_once(' ') {
        _ if escaped.trim().is_empty() => format!("\"{escaped}\""),
        Some((before, last)) if is_number(last) => format!("{before}\u{A0}{last}"),
        _ => escaped,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Frame {
    label: Label,
    item: Option<Label>,
    never_ended: bool,
}

struct Folder<'a> {
    data: &'a ProfilingData,
    frames: Frames,
    labels: Labels<'a>,
    matcher: NameMatcher<'a>,
    trie: StackTrie<Frame>,
}

struct Open {
    stack: StackId,
    is_taken: bool,
}

impl Visitor for Folder<'_> {
    type Frame = Open;

    fn enter(
        &mut self,
        &Interval { index, raw, .. }: &Interval,
        _: Times,
        parent: Option<&Open>,
    ) -> Open {
        let (kind, label) =
            (self.labels.of(raw.event_kind), self.labels.of(raw.event_id.to_string_id()));
        let item = (self.frames == Frames::LabelsAndItems)
            .then(|| EventRef { data: self.data, index, raw }.item());
        let item = item.flatten().and_then(|item| self.labels.number(item.into()).ok());
        let text_len = || {
            [Some(label), item].into_iter().flatten().map(|part| self.labels.text(part).len()).sum()
        };
        Open {
            stack: self.trie.child(
                parent.map(|parent| parent.stack),
                Frame { label, item, never_ended: self.data.never_ended(index) },
                text_len,
            ),
            is_taken: self.matcher.takes(&self.labels, kind, label),
        }
    }

    fn leave(&mut self, open: Open, own_time: u64) {
        if open.is_taken {
            self.trie.add(open.stack, own_time);
        }
    }
}
