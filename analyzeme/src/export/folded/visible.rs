//! Chooses the frames that are worth drawing.

use super::frame::Frame;
use super::lines::Counts;
use crate::analysis::Node;

/// One pixel of an image that is 5,000 pixels wide.
const NARROWEST_SHARE: f64 = 1.0 / 5000.0;
/// Flame graph tools keep all lines in memory, and each line repeats its whole stack.
const MAX_TEXT: u64 = 96_000_000;

/// Moves the time of each frame that is not drawn to its nearest drawn ancestor. Returns the number
/// of frames that were wide enough to draw but exceeded `MAX_TEXT`.
pub(super) fn fold_hidden_frames(nodes: &[Node<Frame>], counts: &mut [Counts]) -> usize {
    let (mut widths, mut whole) = (counts.to_vec(), Counts::default());
    for (index, node) in nodes.iter().enumerate().rev() {
        let width = widths[index];
        node.parent.map_or(&mut whole, |parent| &mut widths[parent.index()]).add(width);
    }
    let share = |index: usize| {
        let of = |part: u64, whole: u64| part as f64 / whole.max(1) as f64;
        of(widths[index].own, whole.own).max(of(widths[index].base, whole.base))
    };
    // No frame is wider than its parent, and the sort is stable, so parents stay ahead.
    let mut wide = Vec::from_iter((0..nodes.len()).filter(|&it| share(it) >= NARROWEST_SHARE));
    wide.sort_by(|&a, &b| share(b).total_cmp(&share(a)));

    let mut is_drawn = vec![false; nodes.len()];
    let (mut text_len, mut left_out) = (0, 0);
    for index in wide {
        text_len += u64::from(nodes[index].text_len);
        is_drawn[index] = text_len <= MAX_TEXT;
        left_out += usize::from(!is_drawn[index]);
    }
    for (index, node) in nodes.iter().enumerate().rev() {
        if let Some(parent) = node.parent.filter(|_| !is_drawn[index]) {
            let time = std::mem::take(&mut counts[index]);
            counts[parent.index()].add(time);
        }
    }
    left_out
}
