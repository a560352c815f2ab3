//! Sampled stacks, under names that are the same in every build.

use super::symbols::stable_name;
use analyzeme::export::{FoldedStacks, frame_text};
use foldhash::HashMap;
use std::collections::BTreeMap;

/// The length limit of a frame. Generic functions can have names of several kilobytes, and no flame
/// graph shows more than this.
const MAX_FRAME_CHARS: usize = 160;

struct Function {
    name: String,
    frame: String,
}

#[derive(Default)]
pub struct Samples {
    pub stacks: FoldedStacks,
    by_symbol: HashMap<String, Function>,
}

impl Samples {
    /// Adds a stack, and returns the name of its innermost function.
    pub(super) fn add<'s>(&mut self, symbols: impl Iterator<Item = &'s str>, count: u64) -> &str {
        let (mut stack, mut innermost) = (String::new(), None);
        for symbol in symbols {
            if !self.by_symbol.contains_key(symbol) {
                let name = stable_name(symbol);
                let frame = frame_text(&name.chars().take(MAX_FRAME_CHARS).collect::<String>());
                self.by_symbol.insert(symbol.to_owned(), Function { name, frame });
            }
            if innermost.replace(symbol).is_some() {
                stack.push(';');
            }
            stack.push_str(&self.by_symbol[symbol].frame);
        }
        let Some(innermost) = innermost else { return "" };
        self.stacks.add_stack(stack, count);
        &self.by_symbol[innermost].name
    }
}

/// Each function's own cost.
pub type Functions = BTreeMap<String, u64>;

pub(super) fn add(functions: &mut Functions, name: &str, cost: u64) {
    match functions.get_mut(name) {
        Some(total) => *total = total.saturating_add(cost),
        None => functions.extend([(name.to_owned(), cost)]),
    }
}
