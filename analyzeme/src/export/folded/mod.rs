//! Folded stacks, in which any label is exactly one frame.

mod fold;
mod frame;
mod functions;
mod lines;
mod nodes;
mod stacks;
mod visible;
mod write;

pub use fold::Frames;
pub use frame::frame_text;
pub use nodes::StackNode;
pub use stacks::FoldedStacks;
