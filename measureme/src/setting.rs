//! Choices that users spell out by name.

use std::fmt;

/// A name that is none of the valid ones, which the message lists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownName {
    given: String,
    valid: Vec<&'static str>,
}

impl fmt::Display for UnknownName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let valid = self.valid.join(", ");
        write!(f, "unknown value {:?}; the valid ones are: {valid}", self.given)
    }
}

impl std::error::Error for UnknownName {}

/// Finds the choice that `name_of` calls `given`.
pub(crate) fn choose<T: Copy>(
    given: &str,
    choices: &[T],
    name_of: impl Fn(T) -> &'static str,
) -> Result<T, UnknownName> {
    let mut valid = Vec::new();
    for &choice in choices {
        match name_of(choice) {
            name if name == given => return Ok(choice),
            name => valid.push(name),
        }
    }
    Err(UnknownName { given: given.to_owned(), valid })
}
